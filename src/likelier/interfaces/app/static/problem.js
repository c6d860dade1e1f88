// What the reader or the analysis could not settle, with the means to settle it.

import { fill, h, segments, select } from "./dom.js";

const MOST_BUTTONS = 8;
const asPairs = (values) => values.map((value) => [value, value]);

/** Gives an option a value that a message named. Without a new one, it goes to the field. */
export function takeValue(workspace, name, value) {
  const { kind, repeats } = workspace.analysis.options[name];
  const old = [workspace.draft.values[name] ?? []].flat();
  if (value === undefined || old.includes(value) || kind === "input") workspace.reveal(name);
  else workspace.set(name, kind === "switch" || (repeats ? [...old, value] : value));
}

export function problemCard(workspace, problem) {
  const { options } = workspace.analysis;
  const { text, html, option, asks = [] } = problem;
  const message = h("div.message", { class: problem.place && "message of-a-text" }, text);
  if (html) message.innerHTML = html;

  const layouts = Object.entries(workspace.analysis.layouts).filter(([, [first]]) => asks.includes(first));
  if (layouts.length > 1 && workspace.columns.length) {
    return h("div.problem", h("h2", "How is your table laid out?"), layoutQuestion(workspace, layouts), h("details", h("summary", "Why this is asked"), message));
  }
  const asked = (asks.length ? asks : option ? [option] : []).map((name) => options[name]);
  const offers = asked.map((each) => [each, offered(workspace, each, problem, asked)]).filter(([, pairs]) => pairs.length);
  const isNew = ([name, value]) => ![workspace.draft.values[name]].flat().includes(value === true ? value : String(value));
  const remedies = offers.length ? [] : (problem.remedies ?? []).filter(isNew);
  const canClear = option in workspace.draft.values && !options[option].required;
  return h("div.problem",
    h("h2", offers.length || remedies.length > 1 ? "A question about your data" : "Something needs putting right"),
    message,
    offers.length === 1 && offers[0][1].length <= MOST_BUTTONS ? buttons(workspace, ...offers[0]) : offers.length > 0 && lists(workspace, offers),
    remedies.length > 0 && h("div.choices", remedies.map(([name, value, words]) =>
      h("button", { onclick: () => takeValue(workspace, name, String(value)) }, h("bdi", words)))),
    canClear && h("p.remedy", h("button.quiet", { onclick: () => workspace.set(option, "") }, `Clear “${options[option].label}”`)));
}

/** The values that an option could take here, each with its words. */
function offered(workspace, { name, kind, choices }, { option, candidates = [] }, asked) {
  const columns = workspace.columns.map((column) => column.name);
  const areColumns = candidates.every((each) => columns.includes(each));
  if (choices.length) {
    const named = choices.filter(([value]) => candidates.includes(value));
    // To stop and ask is what has just been done, so it is no reply.
    return (named.length || asked.length > 1 || candidates.length ? named : choices).filter(([value]) => value !== "stop");
  }
  if (kind === "column") return asPairs(candidates.length && (areColumns || asked.length === 1) ? candidates : columns);
  const areItsOwn = name === option || (kind === "level" && !areColumns);
  return areItsOwn && !["input", "switch", "prior"].includes(kind) ? asPairs(candidates) : [];
}

function buttons(workspace, { name, label, repeats }, pairs) {
  return h("fieldset.choices", h("legend", label), pairs.map(([value, words]) =>
    h("button", { onclick: () => workspace.set(name, repeats ? [value] : value) }, h("bdi", words))));
}

/** A key that steps through a list is no choice yet, so all are taken together. */
function lists(workspace, offers, replaced = []) {
  const { draft, analysis } = workspace;
  const boxes = offers.map(([{ name }, pairs]) => select([["", "Choose"], ...pairs], [draft.values[name]].flat()[0], { name }));
  function take() {
    for (const name of replaced) delete draft.values[name];
    for (const { name, value } of boxes.filter((box) => box.value)) draft.values[name] = analysis.options[name].repeats ? [value] : value;
    workspace.changed();
  }
  return [
    h("div.offers", { style: offers.length > 5 && "--across: 3" }, offers.map(([{ label }], at) => h("label.offer", label, boxes[at]))),
    h("p.remedy", h("button.primary", { onclick: take }, "Continue")),
  ];
}

/** First what a row is, and then only the columns that such a table has. */
function layoutQuestion(workspace, layouts) {
  const columns = asPairs(workspace.columns.map(({ name }) => name));
  const rest = h("div");
  const choose = (at) => fill(rest,
    h("p", "Which column holds what? Pass over any that your table lacks."),
    lists(workspace, layouts[at][1].map((name) => [workspace.analysis.options[name], columns]), layouts.flatMap(([, names]) => names)));
  return [h("fieldset.layouts", h("legend", "Each row holds"), segments(layouts.map(([words], at) => [at, words]), null, choose)), rest];
}
