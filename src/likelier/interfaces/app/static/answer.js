// The answer, or what stands in its way. Its HTML is the server's, from the report's templates.

import { fill, h, icon, notify } from "./dom.js";
import { download, exhibitButton } from "./downloads.js";
import { sampleLinks } from "./home.js";
import { problemCard, takeValue } from "./problem.js";
import { events, newest } from "./server.js";

// Milliseconds. Half-typed text is usually wrong, and most work is over before it is worth a bar.
const PATIENCE_WITH_TYPING = 600;
const PATIENCE_WITH_WORK = 500;
const REPORT_WIDTH = 856; // pixels

export class AnswerPane {
  job = null; // of the answer in view
  #workspace;
  #timers = [];
  #quietUntil = 0;
  #figures = new Map(); // the last of each, which stands in until the next is drawn
  #unfolded = new Set();
  #sections = []; // how each began in the last answer
  #drawing = newest();
  #body = h("div.body");
  #said = h("p.unseen", { role: "status" });
  #title = h("span");
  #bar = h("progress", { "aria-label": "Progress" });
  #working = h("div.working", { hidden: true }, this.#title, this.#bar, h("button", { onclick: () => this.#cancel() }, "Cancel"));

  constructor(workspace) {
    this.#workspace = workspace;
    this.element = h("section.result", { "aria-label": "The answer", tabindex: 0 }, this.#working, this.#said, this.#body);
    this.#body.addEventListener("click", ({ target }) => {
      const { option, value, carry } = target.closest("[data-option], [data-carry]")?.dataset ?? {};
      if (carry) workspace.carryTo(carry);
      else if (option) takeValue(workspace, option, value);
    });
    this.#body.addEventListener("toggle", ({ target: { open, dataset } }) => {
      this.#unfolded[open ? "add" : "delete"](dataset.key);
      if (this.element.ariaBusy === "false") this.#drawUnfolded();
    }, true);
  }

  begin(isTyping) {
    this.#timers.splice(0).forEach(clearTimeout);
    this.#quietUntil = performance.now() + (isTyping ? PATIENCE_WITH_TYPING : 0);
    this.#setJob(null);
    this.#drawing();
    this.element.ariaBusy = true;
    this.#body.classList.add("stale");
    this.#progress("Working");
    this.#timers[0] = setTimeout(() => (this.#working.hidden = false), PATIENCE_WITH_WORK);
  }

  end() {
    clearTimeout(this.#timers[0]);
    this.#working.hidden = true;
    this.element.ariaBusy = false;
    this.#drawUnfolded();
  }

  show(event, job) {
    if (event.event === "progress") this.#progress(event.title, event.share);
    if (event.event === "answer") this.#answer(event, job);
    if (event.event === "figure") this.#figure(event);
    if (event.event === "unready") this.#invite(event.lacking);
    if (event.event === "problem") {
      const show = () => this.#replace(event.text, problemCard(this.#workspace, event));
      this.#timers[1] = setTimeout(show, this.#quietUntil - performance.now());
    }
  }

  #setJob(job) {
    this.job = job;
    this.#workspace.downloads.disabled = !job;
  }

  #replace(summary, ...content) {
    const hadFocus = this.#body.contains(document.activeElement);
    fill(this.#body, content).classList.remove("stale");
    this.#said.textContent = summary;
    if (hadFocus) this.element.focus({ preventScroll: true });
  }

  #progress(title, share) {
    this.#title.textContent = `${title}…`;
    if (!share) this.#bar.removeAttribute("value");
    else this.#bar.value = share;
  }

  #cancel() {
    this.#workspace.close();
    this.end();
    const again = h("button.primary", { onclick: () => this.#workspace.changed() }, "Run it again");
    this.#replace("Cancelled.", h("div.invitation", h("h2", "Cancelled"), h("p", "Everything that you typed is still here."), again));
    again.focus();
  }

  #invite(lacking) {
    const { analysis, draft } = this.#workspace;
    const next = draft.request().files.length > 0 && analysis.options[lacking[0]];
    const isHalfTyped = lacking[0] in analysis.counts && Object.values(draft.input(lacking[0]).counts).flat().some(Boolean);
    this.#replace("", h("div.invitation",
      h("span.badge", icon(analysis.icon)),
      h("h2", "The answer will appear here"),
      isHalfTyped ? h("p", "Each arm needs both its events and its patients.")
      : next ? h("p", "Still needed: ", h("button.mention", { "data-option": next.name }, next.label))
      : [h("p", analysis.bring), sampleLinks(analysis)]));
  }

  /** A review may have hundreds of figures, so those that are folded away wait to be looked at. */
  #drawUnfolded() {
    const exhibits = [...this.#body.querySelectorAll("[data-what=figure]")];
    const isWanted = (exhibit) => exhibit.closest(".further")?.open && exhibit.querySelector(".stale");
    const indices = exhibits.flatMap((exhibit, index) => (isWanted(exhibit) ? [index] : []));
    if (!this.job || !indices.length) return;
    this.#drawing(async (signal) => {
      for await (const event of events({ ...this.job, do: "draw", indices }, signal)) {
        if (event.event === "figure") this.#figure(event);
        else if (event.event === "problem") notify(event.text);
      }
    }).catch((error) => error.name === "AbortError" || notify(error.message));
  }

  #answer({ html, summary, command, python }, job) {
    const article = h("article.likelier");
    article.innerHTML = html;
    const sections = [...article.querySelectorAll(":scope > h3.part")].map((heading) => [heading, heading.textContent + heading.nextElementSibling.textContent]);
    for (const details of article.querySelectorAll("details.further")) details.open = this.#unfolded.has(details.dataset.key);
    for (const what of ["figure", "one-table"]) {
      article.querySelectorAll(`[data-what=${what}]`).forEach((exhibit, index) => {
        exhibit.dataset.key = `${exhibit.closest("details")?.dataset.key} ${exhibit.dataset.name}`;
        if (what === "figure") exhibit.append(this.#figures.get(exhibit.dataset.key) ?? h("div.drawing", { class: "drawing awaited" }));
        exhibit.querySelector(".drawing")?.classList.add("stale");
        exhibit.prepend(exhibitButton(this.#workspace, exhibit, index));
      });
    }
    const isTyped = job.files.some((file) => "text" in file);
    article.append(
      h("h3", "To run it again"),
      h("p", job.files.length ? "In a folder that holds the data, either" : "Either", " of these gives the same result. ",
        isTyped && h("button.mention", { onclick: () => download(this.#workspace, { what: "inputs", withData: true }) }, "Download the files that they read")),
      code("Command", command),
      code("Python", python));
    const isSameAnswer = summary === this.#said.textContent;
    this.#replace(summary, article);
    // A further analysis that was just asked for would otherwise arrive far below, unseen.
    if (isSameAnswer) sections.find(([, text]) => !this.#sections.includes(text))?.[0].scrollIntoView();
    this.#sections = sections.map(([, text]) => text);
    this.#setJob(job);
    this.#progress("Drawing");
    scrollableByKeys(article);
  }

  #figure({ index, html }) {
    const exhibits = this.#body.querySelectorAll("[data-what=figure]");
    const drawing = h("div.drawing");
    drawing.innerHTML = html;
    // Plots that share a row of the report share one here, however narrow the window.
    for (const image of drawing.querySelectorAll(".tiled img")) {
      image.style.maxWidth = `${100 / Math.max(Math.floor(REPORT_WIDTH / image.getAttribute("width")), 1)}%`;
    }
    exhibits[index].querySelector(".drawing").replaceWith(drawing);
    this.#figures.set(exhibits[index].dataset.key, drawing);
    scrollableByKeys(drawing);
  }
}

function scrollableByKeys(element) {
  for (const box of element.querySelectorAll(".table .scroll, .fixed .scroll")) box.tabIndex = 0;
}

function code(title, text) {
  const copy = () => navigator.clipboard.writeText(text).then(() => notify("Copied."));
  return h("div.code", h("div.below", h("span", title), h("button.quiet", { "aria-label": `Copy the ${title}`, onclick: copy }, "Copy")), h("pre", h("code", text)));
}
