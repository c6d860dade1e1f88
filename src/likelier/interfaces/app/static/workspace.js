// One analysis: its form, its answer, and the running that makes the one follow the other.

import { AnswerPane } from "./answer.js";
import { h } from "./dom.js";
import { downloadsButton } from "./downloads.js";
import { Draft } from "./draft.js";
import { form } from "./form.js";
import { analysisNamed, catalogue, events, newest, perform, tab } from "./server.js";

// Milliseconds after a key. The slower the analysis, the longer it is worth waiting for another.
const SHORTEST_PAUSE = 30;
const LONGEST_PAUSE = 700;

/** It announces "change" whenever anything that a field may show has changed. */
export class Workspace extends EventTarget {
  tables = {}; // by input, as the reader saw them
  idle = {}; // by option, why it does not apply just now
  found = {}; // the last answer or problem
  measure; // of the last answer
  #run = newest();
  #reads = {};
  #timer;
  #pause = SHORTEST_PAUSE;

  constructor(analysis, key) {
    super();
    this.analysis = analysis;
    this.subject = `${tab} ${key}`;
    this.draft = new Draft(key, analysis);
    this.downloads = downloadsButton(this);
    this.pane = new AnswerPane(this);
    this.element = h("div.workspace", form(this), this.pane.element);
    this.changed();
  }

  /** Calls `show` now, and after every change. */
  watch(show) {
    this.addEventListener("change", show);
    show();
  }

  /** The columns of the first table that has been read. */
  get columns() {
    return Object.values(this.tables).find(Boolean)?.columns ?? [];
  }

  /** Whether the data are means, as far as is known, and not counts of events. */
  get hasMeasurements() {
    return catalogue.measurements.includes(this.measure);
  }

  set(name, value, isTyping = false) {
    if ([value].flat().some((each) => each === true || each?.trim?.())) this.draft.values[name] = value;
    else delete this.draft.values[name];
    this.changed(isTyping);
  }

  changed(isTyping = false) {
    this.draft.save();
    this.close();
    this.pane.begin(isTyping);
    this.#timer = setTimeout(() => this.#run((signal) => this.#analyse(signal)), isTyping ? this.#pause : 0);
    this.#announce();
  }

  close() {
    clearTimeout(this.#timer);
    this.#run();
  }

  /** Unfolds an option's field, and moves to it. */
  reveal(name) {
    this.dispatchEvent(new CustomEvent("reveal", { detail: name }));
  }

  /** Offers this file to another analysis, unless that has been begun. */
  carryTo(command) {
    const other = analysisNamed(command);
    const [from, to] = [this.analysis, other].map(({ first }) => first[0]);
    if (Draft.exists(command) && !new Draft(command, other).request().unready) return;
    const draft = new Draft(command, other);
    const { way, files, cells } = this.draft.input(from);
    if (draft.ways(to).includes(way)) Object.assign(draft.input(to), { way, files, cells });
    draft.save();
  }

  #announce() {
    this.dispatchEvent(new Event("change"));
  }

  async #analyse(signal) {
    const job = { do: "run", subject: this.subject, ...this.draft.request() };
    const start = performance.now();
    const settle = (found) => {
      this.#pause = Math.min(Math.max((performance.now() - start) / 2, SHORTEST_PAUSE), LONGEST_PAUSE);
      this.found = found;
      if (found.event === "answer") this.measure = found.measure;
      return this.#readTables(job.values);
    };
    const early = setTimeout(() => signal.aborted || this.#readTables(job.values), 200);
    try {
      for await (const event of events(job, signal)) {
        if (event.event === "idle") this.idle = event.reasons;
        if (event.event === "answer") settle(event);
        if (event.event === "problem") await settle(event); // whose choices are the table's columns
        signal.throwIfAborted();
        this.pane.show(event, job);
        if (!["progress", "figure"].includes(event.event)) this.#announce();
      }
      if (job.unready) {
        settle({});
        this.pane.show({ event: "unready", lacking: job.lacking });
      }
    } catch (error) {
      if (signal.aborted) return;
      settle({});
      this.pane.show({ event: "problem", text: error.message });
    } finally {
      clearTimeout(early);
    }
    this.pane.end();
    this.#announce();
  }

  /** Reads again each table whose file, way of reading or faulty rows have changed. */
  #readTables(all) {
    const values = Object.fromEntries(Object.entries(all).filter(([name]) => catalogue.fileOptions.includes(name)));
    const wanted = (this.found.cells ?? []).flatMap(({ rows }) => rows);
    for (const name of Object.keys(this.analysis.tables).filter((each) => each in this.analysis.options)) {
      const [file] = this.draft.files(name);
      const job = file && { do: "table", name: file.name, files: [file], values, wanted };
      const read = (this.#reads[name] ??= { start: newest() });
      if (read.last === (read.last = JSON.stringify(job))) continue;
      read.done = read.start(async (signal) => {
        // What is wrong with a table is for the analysis to say.
        const [table] = job ? await perform(job, signal).catch(() => []) : [];
        if (signal.aborted) return;
        this.tables[name] = table && { ...table, id: file.id };
        this.#announce();
      });
    }
    return Promise.all(Object.values(this.#reads).map(({ done }) => done));
  }
}
