// Cells: a small grid to type or paste into, and a file's cells as they were read.

import { count, fill, h } from "./dom.js";

export const MOST_ROWS = 300;
const [FEWEST_ROWS, FEWEST_COLUMNS, MOST_COLUMNS] = [5, 4, 30];

/** A spreadsheet puts tabs between the cells that it copies, and quotes round any with a break. */
export function cellsIn(text) {
  const rows = [[]];
  const lines = text.replace(/\r\n?/g, "\n").replace(/\n?$/, "\n");
  for (const [, quoted, plain, end] of lines.matchAll(/(?:"((?:[^"]|"")*)"|([^\t\n]*))([\t\n])/g)) {
    rows.at(-1).push((quoted?.replaceAll('""', '"') ?? plain).replaceAll("\n", " "));
    if (end === "\n") rows.push([]);
  }
  return rows.slice(0, -1);
}

/** Marks the cells that the last error named, in rows that know their numbers. */
function markFaults(scroller, workspace, option, columns) {
  const [file] = workspace.draft.files(option.name);
  const faults = (workspace.found.cells ?? []).filter(({ source }) => file && source.startsWith(file.name));
  let first;
  for (const row of scroller.querySelectorAll("tr[data-row]")) {
    const own = faults.filter(({ rows }) => rows.includes(Number(row.dataset.row)));
    row.classList.toggle("faulty", own.length > 0);
    row.querySelectorAll("td").forEach((cell, at) => {
      const isFaulty = own.some(({ column }) => column === null || column === columns[at]);
      cell.classList.toggle("faulty", isFaulty);
      cell.querySelector("input")?.setAttribute("aria-invalid", isFaulty);
      if (isFaulty) first ??= cell;
    });
  }
  if (first && !scroller.contains(document.activeElement) && scroller.shownFault !== first) {
    scroller.scrollTo(first.offsetLeft + first.offsetWidth - scroller.clientWidth + 40, first.offsetTop - scroller.clientHeight / 2);
  }
  scroller.shownFault = first;
}

export function grid(workspace, option, takePaste) {
  const input = workspace.draft.input(option.name);
  const headings = workspace.analysis.tables[option.name];
  const table = h("table.cells.typed");
  const scroller = h("div.scroller", table);
  const boxAt = (row, column) => table.rows[row]?.cells[column + 1]?.firstChild;
  const isBlank = (cells) => cells.every((cell) => !cell.trim());
  let drawn;

  /** Keeps the cells a rectangle with an empty last row, and gives each a box. */
  function draw() {
    const cells = (input.cells ??= [[...headings]]);
    const width = Math.max(headings.length ? 1 : FEWEST_COLUMNS, ...cells.map((row) => row.length));
    while (cells.length < FEWEST_ROWS || !isBlank(cells.at(-1))) cells.push([]);
    for (const row of cells) while (row.length < width) row.push("");
    if (drawn !== cells) fill(table);
    drawn = cells;
    cells.forEach((row, r) => {
      const line = table.rows[r] ?? table.appendChild(h("tr", { "data-row": r + 1 }, h("th", { scope: "row" }, r + 1)));
      row.forEach((value, c) => {
        const box = boxAt(r, c) ?? line.appendChild(h("td", newBox(r, c))).firstChild;
        if (box.value !== value) box.value = value;
        if (r) box.ariaLabel = `${cells[0][c] || `Column ${c + 1}`}, row ${r + 1}`;
      });
    });
  }

  function newBox(r, c) {
    const about = r ? { type: "text" } : { rows: 2, placeholder: "Heading", "aria-label": `Heading of column ${c + 1}` };
    return h(r ? "input" : "textarea", {
      ...about, autocomplete: "off", spellcheck: "false",
      oninput({ target }) {
        input.cells[r][c] = target.value;
        workspace.changed(true);
      },
      onkeydown: (event) => move(event, r, c),
      onpaste: (event) => paste(event, r, c),
    });
  }

  function move(event, r, c) {
    const { selectionStart: from, selectionEnd: to, value } = event.target;
    const steps = { Enter: [1, 0], ArrowDown: [1, 0], ArrowUp: [-1, 0], ArrowLeft: to === 0 && [0, -1], ArrowRight: from === value.length && [0, 1] };
    const step = !event.isComposing && steps[event.key];
    if (!step) return;
    event.preventDefault();
    boxAt(r + step[0], c + step[1])?.focus();
    document.activeElement.select();
  }

  function paste(event, r, c) {
    const text = event.clipboardData.getData("text");
    if (!/[\t\n]/.test(text)) return;
    event.preventDefault();
    const block = cellsIn(text);
    const hasHeadings = block.length > 1 && !block[0].some((cell) => /^[\d\s.,/-]+$/.test(cell));
    const isTable = block.length > 1 && (text.includes("\t") || /[,;]/.test(block[0][0]));
    if (c === 0 && isTable && hasHeadings && (r === 0 || input.cells.slice(1).every(isBlank))) return takePaste(text);
    block.forEach((row, down) => row.forEach((cell, across) => {
      const line = (input.cells[r + down] ??= []);
      while (line.length < c) line.push("");
      line[c + across] = cell;
    }));
    workspace.changed();
  }

  const addColumn = h("button.quiet", { onclick() {
    input.cells[0].push("");
    workspace.changed();
    boxAt(0, input.cells[0].length - 1).focus();
  } }, "Add a column");
  const clear = h("button.quiet", { onclick() {
    if (!input.cells.slice(1).every(isBlank) && !confirm("Empty all the cells?")) return;
    input.cells = null;
    workspace.draft.forgetData(option.name);
    workspace.changed();
  } }, "Clear");
  workspace.watch(() => {
    if (input.way !== "cells") return;
    draw();
    markFaults(scroller, workspace, option, input.cells[0].map((heading) => heading.trim()));
  });
  return h("div", scroller, h("div.below", h("p.help", "Paste from Excel, headings and all."), addColumn, clear));
}

export function preview(workspace, option) {
  const input = workspace.draft.input(option.name);
  const scroller = h("div.scroller", { tabindex: 0, role: "region", "aria-label": `${option.label}, as read` });
  const below = h("div.below");
  const element = h("div", scroller, below);
  let drawn, columns;

  function draw(table) {
    columns = table.columns.filter(({ cells }) => cells);
    const cell = (column, at) => h("td", { class: column.isNumeric && "number" }, column.cells[at]);
    // A RevMan file numbers only its studies, within each analysis.
    fill(scroller, h("table.cells",
      h("thead", h("tr", h("th", { scope: "col" }, "Row"),
        columns.map(({ name, isNumeric }) => h("th", { scope: "col", class: isNumeric && "number" }, h("bdi", name.split(/(?<=_)/).map((piece) => [piece, h("wbr")])), h("small"))))),
      h("tbody", table.rows.map((row, at) => h("tr", { "data-row": row }, h("th", { scope: "row" }, row || "Heading"), columns.map((column) => cell(column, at)))))));
    const isWhole = table.rows.length === table.size && columns.length === table.columns.length;
    const edit = () => {
      const cells = [columns.map(({ name }) => name), ...table.rows.map((_, at) => columns.map((column) => column.cells[at]))];
      Object.assign(input, { way: "cells", cells });
      workspace.changed();
      element.closest("fieldset").querySelector(".typed input").focus();
    };
    const canEdit = isWhole && table.isPlain && columns.length <= MOST_COLUMNS && input.files.length === 1;
    fill(below,
      h("p.help", !isWhole && `Showing ${count(table.rows.length, "row")} and ${count(columns.length, "column")}. All are read.`),
      canEdit && h("button.quiet", { onclick: edit }, "Edit a copy"));
  }

  workspace.watch(() => {
    const table = workspace.tables[option.name];
    element.hidden = !table?.id || table.id !== input.files[0]?.id;
    if (element.hidden) return;
    if (drawn !== (drawn = table)) draw(table);
    const roles = Object.entries(workspace.found.roles ?? {});
    // With several arms in a row, a role has a column for each: "r1 / r2".
    const has = (held, name) => (table.columns.some((column) => column.name === held) ? held === name : ` / ${held} / `.includes(` / ${name} / `));
    scroller.querySelectorAll("thead small").forEach((small, at) => {
      const [role] = roles.find(([, held]) => has(held, columns[at].name)) ?? [];
      small.textContent = workspace.analysis.options[role]?.label.replace(/^Column of (.)/, (_, first) => first.toUpperCase()) ?? "";
    });
    markFaults(scroller, workspace, option, columns.map(({ name }) => name));
  });
  return element;
}
