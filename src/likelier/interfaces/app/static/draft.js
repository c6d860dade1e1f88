// All that has been typed into one form. It belongs to the tab, and outlasts a reload.

import { notify } from "./dom.js";

const isFilled = (text) => text.trim() !== "";

export class Draft {
  values = {}; // by option: text, a list of texts, or true
  inputs = {}; // by option: the way chosen, and what has been given in each way
  further = []; // the files that a text or a prior names
  digests = {}; // of the data, as an analysis file recorded them
  sample = null; // the example that this began as, until its data are replaced
  unfolded = [];
  #key;
  #analysis;

  constructor(key, analysis) {
    this.#key = key;
    this.#analysis = analysis;
    Object.assign(this, JSON.parse(sessionStorage.getItem(key)));
  }

  static exists = (key) => sessionStorage.getItem(key) !== null;

  save() {
    try {
      sessionStorage.setItem(this.#key, JSON.stringify(this));
    } catch {
      notify("This is too much for the browser to keep, so a reload would lose your last changes.");
    }
  }

  discard() {
    sessionStorage.removeItem(this.#key);
  }

  /** The ways in which an input can be given. The counts of every arm go with the first. */
  ways(name) {
    const { counts, texts, tables } = this.#analysis;
    if (name in texts) return ["text"];
    const isCounts = Object.keys(counts)[0] === name;
    if (name in tables) return isCounts ? ["counts", "file", "cells"] : ["file", "cells"];
    return isCounts ? ["counts"] : name in counts ? [] : ["file"];
  }

  input(name) {
    const { counts, texts } = this.#analysis;
    return (this.inputs[name] ??= {
      way: this.ways(name)[0],
      counts: Object.fromEntries(Object.keys(counts).map((arm) => [arm, ["", ""]])),
      files: [],
      cells: null,
      text: "",
      textName: texts[name],
    });
  }

  /** An input's files. What was typed goes as a file too, for the same reader to read. */
  files(name) {
    const { way, files, cells, text, textName } = this.input(name);
    if (way === "file") return files;
    if (way === "text" && isFilled(text)) return [{ name: textName, text }];
    if (way !== "cells" || !cells?.slice(1).flat().some(isFilled)) return [];
    const quoted = (cell) => (/["\t\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
    // A heading that the grid offered, with nothing under it, is no column.
    const used = cells[0].map((_, column) => cells.slice(1).some((row) => isFilled(row[column] ?? "")));
    return [{ name: `${name}.tsv`, text: cells.map((row) => row.filter((_, column) => used[column]).map(quoted).join("\t") + "\n").join("") }];
  }

  /** A file's sheet and columns are kept, but set aside, while counts or cells stand in for it. */
  valuesInUse() {
    const { options, first } = this.#analysis;
    const { way } = this.inputs[first[0]] ?? {};
    const isAside = ({ name, ofData, kind }) =>
      way === "cells" ? ["sheet", "encoding"].includes(name) : way === "counts" && options[first[0]].required && ofData && !/number|switch/.test(kind);
    return Object.fromEntries(Object.entries(this.values).filter(([name]) => !isAside(options[name])));
  }

  /** What the server is asked. */
  request() {
    const { command, options } = this.#analysis;
    const values = this.valuesInUse();
    const files = [...this.further];
    const lacking = [];
    for (const { name, repeats } of Object.values(options).filter(({ kind }) => kind === "input")) {
      const own = this.files(name);
      if (own.length) values[name] = repeats ? own.map((file) => file.name) : own[0].name;
      files.push(...own);
      const { way, counts } = this.input(name);
      for (const [arm, pair] of way === "counts" ? Object.entries(counts) : []) {
        if (pair.every(isFilled)) values[arm] = pair.map((each) => each.trim()).join("/");
        else if (pair.some(isFilled)) lacking.push(name);
      }
    }
    lacking.push(...Object.keys(options).filter((name) => options[name].required && !(name in values)));
    const unready = lacking.length > 0 || Object.keys(values).length === 0;
    return { analysis: command, values, files, digests: this.digests, unready, lacking };
  }

  /** From an example or an analysis file. A file that is not among `files` is asked for. */
  adopt(values, files) {
    const { options, counts, texts, namesFiles } = this.#analysis;
    const unused = new Set(files);
    const fileNamed = (name) => {
      const found = files.find((file) => file.name === name);
      unused.delete(found);
      return found;
    };
    for (const [name, value] of Object.entries(values)) {
      if (options[name].kind !== "input") {
        this.values[name] = value;
      } else if (name in counts && /^[\d\s,.]+[/,][\d\s,.]+$/.test(value)) {
        this.input(Object.keys(counts)[0]).counts[name] = value.split(value.includes("/") ? "/" : ", ");
      } else if (name in texts) {
        const file = fileNamed(value);
        const isName = /^[^{;>\n]*\.\w+$/.test(value);
        Object.assign(this.input(name), isName ? { textName: value, text: file?.text ?? "" } : { text: value });
      } else {
        Object.assign(this.input(name), { way: "file", files: [value].flat().map((each) => fileNamed(each) ?? { name: each }) });
      }
    }
    const isNamed = ({ name }) => namesFiles || JSON.stringify(this.values).includes(name);
    this.further = [...unused].filter(isNamed);
  }

  /** For other data: the old file's columns and an example's settings would be wrong for them. */
  forgetData(name) {
    const { options } = this.#analysis;
    if (!options[name].required) return;
    for (const [each, value] of Object.entries(this.values)) {
      const isTheSamples = JSON.stringify(this.sample?.values[each]) === JSON.stringify(value);
      if (options[each].ofData || isTheSamples) delete this.values[each];
    }
    this.sample = null;
  }
}
