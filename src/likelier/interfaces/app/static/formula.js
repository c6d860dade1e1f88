// Picking a regression's terms from the columns. It only edits the formula, which can be typed too.

import { fill, h, select } from "./dom.js";

const FORMS = [
  ["x", "As it is"],
  ["C(x)", "In categories"],
  ["ns(x, df=3)", "As a curve"],
  ["(1|x)", "As clusters"],
];

const written = (column, form = "x") => form.replace("x", () => (/^\p{L}[\p{L}\d_.]*$/u.test(column) ? column : `\`${column}\``));
const tight = (term) => term.replace(/(`[^`]*`)|\s/g, "$1");

/** The outcome, and the terms between the plus signs that no bracket or quote encloses. */
function parts(formula) {
  const pieces = [""];
  let depth = 0;
  for (const [token] of formula.matchAll(/`[^`]*`|"[^"]*"|'[^']*'|./gs)) {
    depth += (token === "(") - (token === ")");
    if (token === (pieces.length > 1 ? "+" : "~") && depth === 0) pieces.push("");
    else pieces[pieces.length - 1] += token;
  }
  const [outcome, ...terms] = pieces.map((piece) => piece.trim());
  return { outcome, terms: terms.filter((term) => term && term !== "1") };
}

export function formulaPicker(workspace, name) {
  const element = h("div.picker");
  const current = () => parts(workspace.draft.values[name] ?? "");
  const write = ({ outcome, terms }) => workspace.set(name, outcome || terms.length ? `${outcome} ~ ${terms.join(" + ") || "1"}` : "");
  const formOf = (column) => FORMS.find(([form]) => current().terms.map(tight).includes(tight(written(column, form))))?.[0];

  function use(column, form) {
    const { outcome, terms } = current();
    const old = formOf(column);
    const at = old ? terms.map(tight).indexOf(tight(written(column, old))) : terms.length;
    terms.splice(at, 1, ...(form ? [written(column, form)] : []));
    write({ outcome, terms });
  }

  function predictor({ name: column, isNumeric }) {
    const form = formOf(column);
    const box = h("input", { type: "checkbox", checked: Boolean(form), "data-key": `use ${column}`, onchange: () => use(column, box.checked && "x") });
    const forms = FORMS.filter(([each]) => isNumeric || each === form || !each.startsWith("ns"));
    return h("li", { class: form && "used" }, h("label", box, h("bdi", column)),
      form && select(forms, form, { "aria-label": `How ${column} enters`, "data-key": `form ${column}`, onchange: ({ target }) => use(column, target.value) }));
  }

  let last;
  workspace.watch(() => {
    const { columns } = workspace;
    if (last === (last = JSON.stringify([current(), columns.map((each) => each.name)]))) return;
    const { outcome } = current();
    const focused = element.contains(document.activeElement) && document.activeElement.dataset.key;
    const scrolled = element.querySelector("ul")?.scrollTop;
    const outcomes = new Map([["", "Choose a column"], [outcome, outcome || "Choose a column"], ...columns.map((each) => [written(each.name), each.name])]);
    const choose = ({ target: { value } }) => write({ outcome: value, terms: current().terms.filter((term) => term !== value) });
    fill(element, columns.length > 0 && [
      h("label.outcome", "Outcome", select([...outcomes], outcome, { "data-key": "outcome", onchange: choose })),
      h("fieldset", h("legend", "Predictors"), h("ul", columns.filter((each) => written(each.name) !== outcome).map(predictor))),
    ]);
    element.querySelector("ul")?.scrollTo(0, scrolled);
    [...element.querySelectorAll("[data-key]")].find((each) => each.dataset.key === focused)?.focus();
  });
  return element;
}
