// What the reader or the analysis could not settle, with the means to settle it.

import { h, select } from "./dom.js";

const MOST_BUTTONS = 8;

/** Gives an option a value that a message named. Without a new one, it goes to the field. */
export function takeValue(workspace, name, value) {
  const { kind, repeats } = workspace.analysis.options[name];
  const isNew = value !== undefined && ![workspace.draft.values[name]].flat().includes(value);
  if (!isNew || kind === "input") workspace.reveal(name);
  else workspace.set(name, kind === "switch" || (repeats ? [value] : value));
}

export function problemCard(workspace, problem) {
  const { options } = workspace.analysis;
  const { text, html, option, asks = [], candidates = [] } = problem;
  const message = h("div.message", { class: problem.place && "message of-a-text" }, text);
  if (html) message.innerHTML = html;

  const asked = (asks.length ? asks : option ? [option] : []).map((name) => options[name]);
  const offers = asked
    .map((each) => [each, offered(workspace, each, candidates, asked.length === 1)])
    .filter(([, pairs]) => pairs.length);
  const controls = offers.map(([{ name, label }, pairs]) => {
    const take = (value) => takeValue(workspace, name, value);
    if (offers.length === 1 && pairs.length <= MOST_BUTTONS) {
      return h("fieldset.offer.whole", h("legend", label), pairs.map(([value, words]) => h("button", { onclick: () => take(value) }, h("bdi", words))));
    }
    // A key that steps through the list is no choice yet, so all are taken together.
    return h("label.offer", label, select([["", "Choose"], ...pairs], [workspace.draft.values[name]].flat()[0], { name }));
  });
  const lists = controls.flatMap((control) => [...control.querySelectorAll("select")]);
  const takeAll = () => {
    for (const { name, value } of lists.filter((list) => list.value)) workspace.set(name, options[name].repeats ? [value] : value);
  };
  const canClear = option in workspace.draft.values && !options[option].required;
  return h("div.problem",
    h("h2", offers.length ? "A question about your data" : "Something needs putting right"),
    message,
    h("div.offers", controls),
    h("div.remedies",
      lists.length > 0 && h("button.primary", { onclick: takeAll }, "Continue"),
      canClear && h("button", { onclick: () => workspace.set(option, "") }, `Clear “${options[option].label}”`)));
}

/** The values that an option could take here, each with its words. */
function offered(workspace, { kind, choices }, candidates, isAlone) {
  const asPairs = (values) => values.map((value) => [value, value]);
  if (choices.length) {
    const named = choices.filter(([value]) => candidates.includes(value));
    return named.length || !isAlone || candidates.length ? named : choices;
  }
  if (kind === "column" && !(isAlone && candidates.length)) return asPairs(workspace.columns.map(({ name }) => name));
  return ["column", "level", "sheet"].includes(kind) ? asPairs(candidates) : [];
}
