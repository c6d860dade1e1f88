// An option's field, chosen by the kind of its value. Any kind at all can be typed as text.

import { fill, h, newId, segments, select } from "./dom.js";
import { formulaPicker } from "./formula.js";
import { priorPicture } from "./prior.js";

export function optionField(workspace, option) {
  const { name } = option;
  const [labelId, helpId] = [newId(), newId()];
  const about = { "aria-labelledby": labelId, "aria-describedby": helpId };
  const isSwitch = option.kind === "switch";
  const control = (isSwitch ? checkbox : option.choices.length ? choices : entries)(workspace, option, about);
  const label = h("span.label", { id: labelId }, option.label);
  const reason = h("span.reason");
  const field = h("fieldset.field", { "data-option": name, "aria-labelledby": labelId },
    isSwitch ? h("label.switch", control, label) : label,
    name === workspace.analysis.formula && formulaPicker(workspace, name),
    !isSwitch && control,
    suggestions(workspace, option),
    h("p.help", { id: helpId }, option.help, " ", reason));
  workspace.watch(() => {
    // One that has a value stays in reach, so that it can be cleared.
    field.disabled = name in workspace.idle && !(name in workspace.draft.values) && !field.contains(document.activeElement);
    const isUnsuited = option.forMeasurements === !workspace.hasMeasurements && !workspace.found.asks?.includes(name);
    field.classList.toggle("unsuited", isUnsuited && !(name in workspace.draft.values) && !field.contains(document.activeElement));
    field.classList.toggle("faulty", workspace.found.option === name);
    reason.textContent = workspace.idle[name] ?? "";
  });
  return field;
}

function checkbox(workspace, { name }, about) {
  const box = h("input", { type: "checkbox", ...about, onchange: () => workspace.set(name, box.checked) });
  workspace.watch(() => (box.checked = name in workspace.draft.values));
  return box;
}

function choices(workspace, option, about) {
  const { name } = option;
  // The default is no value at all, so that it never clashes with another option.
  const own = option.choices.map(([value, words]) => [value === option.default ? "" : value, words]);
  const unstated = option.default ? [] : [["", option.unstated]];
  const pairs = [...own, ...unstated];
  const isShort = pairs.length <= 3 && pairs.map(([, words]) => words).join("").length <= 48;
  const choose = (value) => workspace.set(name, value);
  const element = isShort
    ? segments(pairs, "", choose)
    : select([...unstated, ...own], "", { ...about, onchange: () => choose(element.value) });
  workspace.watch(() => {
    const value = workspace.draft.values[name];
    const shown = value === option.default ? "" : (value ?? "");
    if (!isShort) element.value = shown;
    for (const radio of element.querySelectorAll("input")) radio.checked = radio.value === shown;
  });
  return element;
}

/** A box for each value. An option that repeats always has one more, which is empty. */
function entries(workspace, option, about) {
  const { name, repeats, words } = option;
  const element = h("div.entries", { class: words > 1 && "entries in-a-row" });
  const list = h("datalist", { id: newId() });
  let boxes = [];
  let offered;
  const typed = () => boxes.map((box) => box.value).filter((text) => words > 1 || text.trim());

  function add(value) {
    const commit = ({ type }) => workspace.set(name, repeats || words > 1 ? typed() : box.value, type === "input");
    const place = repeats || words > 1 ? { ...about, "aria-labelledby": null, "aria-label": `${option.label} ${boxes.length + 1}` } : about;
    const isFirst = boxes.length === 0 || words > 1;
    const box = option.kind === "column" && offered.length
      ? select([["", isFirst ? "Not stated" : "Add another"], ...new Set([...offered.map(([each]) => each), value].filter(Boolean))].map((each) => (Array.isArray(each) ? each : [each, each])), value, { ...place, onchange: commit })
      : h("input", { ...place, type: "text", value, list: offered.length > 0 && list.id, placeholder: isFirst ? option.usual : "Add another", autocomplete: "off", spellcheck: "false", oninput: commit });
    boxes.push(box);
    element.append(h("div", box, option.kind === "prior" && priorPicture(workspace, name, box)));
  }

  workspace.watch(() => {
    const values = [workspace.draft.values[name] ?? []].flat();
    const candidates = candidatesFor(workspace, option);
    const isCurrent = typed().filter((text) => text.trim()).join("\n") === values.filter((text) => text.trim()).join("\n");
    if (!isCurrent || String(candidates) !== String(offered)) {
      const focused = boxes.indexOf(document.activeElement);
      offered = candidates;
      boxes = [];
      fill(element, fill(list, offered.map(([value, words]) => h("option", { value }, words))));
      values.forEach(add);
      while (boxes.length < words) add("");
      boxes[focused]?.focus();
    }
    if (repeats && boxes.at(-1).value.trim()) add("");
  });
  return element;
}

/** The file's own columns or values, each with a word on where it is from. */
function candidatesFor({ columns }, { kind }) {
  if (kind.startsWith("column")) return columns.map(({ name }) => [name, ""]);
  if (kind === "level") return columns.flatMap(({ name, levels }) => levels.map((level) => [level, `in ${name}`]));
  return [];
}

function suggestions(workspace, { name, repeats, suggestions }) {
  const take = (value) => workspace.set(name, repeats ? [...new Set([...(workspace.draft.values[name] ?? []), value])] : value);
  const chips = Object.entries(suggestions).map(([words, value]) => h("button.chip", { onclick: () => take(value) }, words));
  if (!chips.length) return null;
  const element = h("div.chips", chips);
  workspace.watch(() => (element.hidden = workspace.hasMeasurements)); // they are of risks and their ratios
  return element;
}
