// The form: the few things that matter, and then the rest, folded away.

import { dataField, furtherFiles } from "./data.js";
import { fill, h, icon } from "./dom.js";
import { optionField } from "./fields.js";

export function form(workspace) {
  const { analysis, draft } = workspace;
  const fields = new Map();
  const fieldsOf = (names) => names.map((name) => {
    const option = analysis.options[name];
    const field = option.kind === "input" ? dataField(workspace, option) : optionField(workspace, option);
    if (field) fields.set(name, field);
    return field;
  });
  const first = fieldsOf(analysis.first);
  first.splice(1, 0, choicesMade(workspace));
  const groups = analysis.groups.map(({ heading, names }) => group(workspace, heading, names, fieldsOf(names)));
  const takesFiles = Object.values(analysis.options).some(({ kind }) => kind === "prior");
  if (analysis.namesFiles) first.push(furtherFiles(workspace, "The files that it names"));
  else if (takesFiles) groups.push(group(workspace, "Further files", [], [furtherFiles(workspace, "Files that a prior names, as in from:earlier.csv")]));

  const nothing = h("p.help", { hidden: true }, "No option has those words.");
  const search = h("input", { type: "search", placeholder: "Find an option", "aria-label": "Find an option", oninput: filter });
  function filter() {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    for (const each of groups) {
      const members = [...each.querySelectorAll(":scope > .field")];
      const textOf = (field) => `${field.dataset.option} ${field.textContent}`.toLowerCase();
      for (const field of members) field.hidden = !words.every((word) => textOf(field).includes(word));
      each.hidden = members.every((field) => field.hidden);
      each.open = words.length > 0 || draft.unfolded.includes(each.dataset.heading);
    }
    nothing.hidden = groups.some((each) => !each.hidden);
  }

  workspace.addEventListener("reveal", ({ detail: name }) => {
    const field = fields.get(name);
    search.value = "";
    filter();
    field?.classList.remove("unsuited");
    field?.closest("details")?.setAttribute("open", "");
    field?.scrollIntoView({ block: "center" });
    field?.querySelector(":is(input:checked, input:not([type=radio]), select, textarea, button):enabled")?.focus({ preventScroll: true });
    field?.animate({ background: ["#ffeeb8", "transparent"] }, 1500);
  });

  function startAgain() {
    if (!confirm("Clear the data and choices of this analysis?")) return;
    draft.discard();
    dispatchEvent(new Event("hashchange")); // which makes the screen anew
  }

  const banner = h("p.banner");
  workspace.watch(() => {
    banner.hidden = !draft.sample;
    if (draft.sample && !banner.firstChild) {
      fill(banner, h("span", "Example: ", h("strong", draft.sample.title)), h("a", { href: `#${analysis.command}` }, "Use your own data"));
    }
  });
  return h("section.form", { "aria-label": "Your data and choices" },
    h("button.skip", { onclick: () => workspace.pane.element.focus() }, "Skip to the answer"),
    banner,
    first,
    groups.length > 0 && h("div.more", h("div.more-heading", h("h2", "More options"), search), groups, nothing),
    h("p.afresh", h("button.quiet", { onclick: startAgain }, "Start again")));
}

/** How the data are to be read, which would otherwise be out of sight once it had been asked. */
function choicesMade(workspace) {
  const { analysis, draft } = workspace;
  const element = h("ul.made", { "aria-label": "How the data are read" });
  function item([name, value]) {
    const { label, choices } = analysis.options[name];
    const words = value === true ? "" : `: ${new Map(choices).get(value) ?? [value].flat().join(", ")}`;
    const clear = () => {
      workspace.pane.element.focus();
      workspace.set(name, "");
    };
    return h("li",
      h("button.quiet", { onclick: () => workspace.reveal(name) }, h("span", label, h("bdi", words))),
      h("button.quiet", { "aria-label": `Clear “${label}”`, onclick: clear }, icon("remove")));
  }
  let last;
  workspace.watch(() => {
    const made = Object.entries(draft.valuesInUse()).filter(([name]) => analysis.options[name].ofData && !analysis.first.includes(name));
    if (last !== (last = JSON.stringify(made))) fill(element, made.map(item));
  });
  return element;
}

function group(workspace, heading, names, fields) {
  const { draft } = workspace;
  const tally = h("span.tally");
  const summary = h("summary", { onclick() {
    draft.unfolded = element.open ? draft.unfolded.filter((each) => each !== heading) : [...draft.unfolded, heading];
    draft.save();
  } }, heading, tally);
  const element = h("details.group", { "data-heading": heading, open: draft.unfolded.includes(heading) }, summary, fields);
  workspace.watch(() => {
    const isSet = (name) => name in draft.values || (name in draft.inputs && draft.files(name).length);
    const set = names.length ? names.filter(isSet).length : draft.further.length;
    tally.textContent = set ? `${set} set` : "";
  });
  return element;
}
