// The ways of giving data: counts, a file, cells or a text.

import { acceptDrops, chooser, count, fill, h, icon, newId, notify, segments } from "./dom.js";
import { editor } from "./editor.js";
import { cellsIn, grid, MOST_ROWS, preview } from "./grid.js";
import { upload } from "./server.js";

const WAYS = { counts: "Counts", file: "A file", cells: "Type or paste" };

export function dataField(workspace, option) {
  const { draft } = workspace;
  const [ways, input, labelId] = [draft.ways(option.name), draft.input(option.name), newId()];
  if (!ways.length) return null;

  async function takeFiles(chosen) {
    const files = await uploaded(option.repeats ? chosen : chosen.slice(0, 1));
    if (!files.length) return;
    const others = input.files.filter(({ name }) => !files.some((file) => file.name === name));
    // A file of the same name is the same data, corrected; one that was awaited is the same too.
    const isOther = others.length === input.files.length && input.files.every(({ id }) => id);
    if (isOther && (draft.sample || draft.files(option.name).length)) draft.forgetData(option.name);
    Object.assign(input, { way: "file", files: option.repeats ? [...others, ...files] : files });
    workspace.changed();
  }

  /** A whole table. One that is long, or not in cells, is left to the reader as a file. */
  function takePaste(text) {
    const cells = cellsIn(text);
    if (cells.length > MOST_ROWS || !text.includes("\t")) return takeFiles([new File([text], "pasted.txt")]);
    if (draft.sample || draft.files(option.name).length) draft.forgetData(option.name);
    Object.assign(input, { way: "cells", cells });
    return workspace.changed();
  }

  const make = {
    counts: () => counts(workspace, input),
    file: () => files(workspace, option, takeFiles),
    cells: () => grid(workspace, option, takePaste),
    text: () => editor(workspace, option),
  };
  const panels = ways.map((way) => make[way]());
  const tabs = ways.length > 1 && segments(ways.map((way) => [way, WAYS[way]]), input.way, (way) => {
    input.way = way;
    workspace.changed();
  });
  const widen = h("button.quiet.widen", { "aria-pressed": "false", "aria-label": "Widen the form", title: "Widen the form", onclick() {
    widen.ariaPressed = workspace.element.classList.toggle("wide");
  } }, icon("widen"));
  const field = h("fieldset.field.data", { "data-option": option.name, "aria-labelledby": labelId },
    h("div.data-heading", h("span.label", { id: labelId }, option.label), tabs, ways.at(-1) !== "file" && ways.at(-1) !== "counts" && widen),
    panels);
  workspace.watch(() => {
    panels.forEach((panel, at) => (panel.hidden = ways[at] !== input.way));
    if (tabs) tabs.querySelectorAll("input")[ways.indexOf(input.way)].checked = true;
  });
  field.addEventListener("paste", (event) => {
    const text = event.clipboardData.getData("text");
    if (input.way === "file" && ways.includes("cells") && text.includes("\n")) takePaste(text);
  });
  return ways.includes("file") ? acceptDrops(field, takeFiles) : field;
}

function uploaded(chosen) {
  return Promise.all(chosen.map(upload)).catch((error) => notify(error.message) ?? []);
}

function counts(workspace, input) {
  const cell = (arm, words, at) => h("td", h("input", {
    type: "text", inputmode: "numeric", autocomplete: "off", value: input.counts[arm][at], "aria-label": `${words} ${at ? "total" : "events"}`,
    oninput({ target }) {
      input.counts[arm][at] = target.value;
      workspace.changed(true);
    },
  }));
  return h("table.counts",
    h("thead", h("tr", h("td"), h("th", { scope: "col" }, "Events"), h("td"), h("th", { scope: "col" }, "Patients"))),
    h("tbody", Object.entries(workspace.analysis.counts).map(([arm, words]) =>
      h("tr", h("th", { scope: "row" }, words), cell(arm, words, 0), h("td.of", "of"), cell(arm, words, 1)))));
}

function files(workspace, option, take) {
  const input = workspace.draft.input(option.name);
  const isTable = option.name in workspace.analysis.tables;
  const [list, size] = [h("div"), h("span.size")];
  const remove = (file) => {
    input.files = input.files.filter((each) => each !== file);
    workspace.draft.forgetData(option.name);
    workspace.changed();
  };
  let last;
  workspace.watch(() => {
    const table = workspace.tables[option.name];
    size.textContent = table ? `${count(table.size, "row")}, ${count(table.columns.length, "column")}` : "";
    if (last === (last = JSON.stringify(input.files))) return;
    const hadFocus = list.contains(document.activeElement);
    const again = (file) => chooser("button.quiet", file.id ? "Replace" : "Choose it", take, option.repeats);
    fill(list,
      input.files.map((file, at) => fileRow(file, remove, !file.id ? h("span.size.lacking", "Not added yet") : at === 0 && size, (!option.repeats || !file.id) && again(file))),
      input.files.length === 0
        ? h("div.drop", chooser(option.required ? "button.primary" : "button", [icon("upload"), "Choose a file"], take, option.repeats),
          h("p", isTable && option.required ? ["or drop one here.", h("br"), "Excel, CSV, RevMan, SPSS, Stata or SAS"] : option.help))
        : option.repeats && chooser("button.quiet", "Add another file", take, true));
    if (hadFocus) list.querySelector("button").focus();
  });
  return h("div", list, isTable && preview(workspace, option));
}

function fileRow(file, remove, ...details) {
  return h("div.file", icon("file"), h("bdi.name", file.name), details,
    h("button.quiet", { "aria-label": `Remove ${file.name}`, onclick: () => remove(file) }, icon("remove")));
}

/** Files that no option takes, but that a text or a prior can name. */
export function furtherFiles(workspace, label) {
  const { draft } = workspace;
  const keep = (kept) => {
    draft.further = kept;
    workspace.changed();
  };
  const take = async (chosen) => {
    const added = await uploaded(chosen);
    keep([...draft.further.filter(({ name }) => !added.some((file) => file.name === name)), ...added]);
  };
  const [list, add] = [h("div"), chooser("button", [icon("upload"), "Add files"], take, true)];
  const remove = (file) => {
    keep(draft.further.filter((each) => each !== file));
    add.focus();
  };
  let last;
  workspace.watch(() => last !== (last = draft.further) && fill(list, draft.further.map((file) => fileRow(file, remove))));
  return acceptDrops(h("fieldset.field.data", { "data-option": "further", "aria-label": label }, h("span.label", label), list, add), take);
}
