// Saving: whatever outputs the analysis declares, and each figure and table in view.

import { fill, h, icon, notify } from "./dom.js";
import { catalogue, fileOf, perform } from "./server.js";

const FIGURES = [".png", ".svg", ".pdf", ".tiff", ".eps"];
const TABLES = [".docx", ".xlsx"];
const FIRST = ["report", "table", "plot"];

export async function download(workspace, details) {
  if (!workspace.pane.job) return notify("Wait for the answer, and then try again.");
  notify("Preparing the file…", true);
  try {
    const events = await perform({ ...workspace.pane.job, do: "save", ...details });
    const file = fileOf(events.at(-1));
    const link = h("a", { href: URL.createObjectURL(file), download: file.name });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
    notify([`${file.name} is in your downloads.`, ...events.slice(0, -1).map(({ text }) => text)].join(" "));
  } catch (error) {
    notify(error.message);
  }
}

/** A button that opens rows of choices, each [label, [[words, action], ...]], made as it opens. */
function menu(button, rows) {
  const popover = h("div.menu", { popover: true });
  const choice = ([words, action]) => h("button", { onclick() {
    popover.hidePopover();
    action();
  } }, words);
  button.popoverTargetElement = popover;
  button.addEventListener("click", () => {
    const { top, bottom, right } = button.getBoundingClientRect();
    const isLow = bottom > innerHeight / 2;
    Object.assign(popover.style, { right: `${innerWidth - right}px`, top: isLow ? "auto" : `${bottom + 6}px`, bottom: isLow ? `${innerHeight - top + 6}px` : "auto" });
    button.after(fill(popover, rows().map(([label, choices]) => h("fieldset", h("legend", label), choices.map(choice)))));
  });
  return button;
}

const formats = (workspace, suffixes, details) =>
  suffixes.map((suffix) => [catalogue.formats[suffix] ?? "Download", () => download(workspace, { ...details, suffix })]);

export function downloadsButton(workspace) {
  const rank = ({ name }) => (FIRST.includes(name) ? FIRST.indexOf(name) : FIRST.length);
  function row({ name: what, label, suffixes }) {
    const withData = ["With its data", () => download(workspace, { what, suffix: suffixes[0], withData: true })];
    const choices = formats(workspace, suffixes, { what });
    if (what !== "save_analysis" || !workspace.pane.job.files.length) return [label, choices];
    // It only names its data, so what was typed here would be lost without them.
    const isTyped = workspace.pane.job.files.some((file) => "text" in file);
    return [label, isTyped ? [withData] : [withData, ["Alone", choices[0][1]]]];
  }
  const button = h("button.primary", { hidden: !workspace.analysis.outputs.length && !workspace.analysis.namesFiles }, icon("download"), "Download");
  return menu(button, () => {
    const { written, figures } = workspace.found;
    const outputs = workspace.analysis.outputs.filter(({ name }) => name !== "plot" || figures.length);
    const own = written.length ? [["The files that it wrote", formats(workspace, [""], { what: "written" })]] : [];
    return [...outputs.toSorted((a, b) => rank(a) - rank(b)).map(row), ...own];
  });
}

export function exhibitButton(workspace, exhibit, index) {
  const { what, title } = exhibit.dataset;
  const isFigure = what === "figure";
  const name = isFigure ? "figure" : "table";
  const button = h("button.quiet.save", { "aria-label": `Save ${name} ${index + 1}${title && `: ${title}`}` }, icon("download"), "Save");
  return menu(button, () => [[`This ${name}`, formats(workspace, isFigure ? FIGURES : TABLES, { what, index })]]);
}
