// Making elements. Text is always set as text; only the server's own templates are ever HTML.

/** h("a.quiet", {href, onclick}, ...children). False and missing children are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  if (tag === "button") element.type = "button";
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "value") element.value = value;
    else if (value || value === 0) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return fill(element, children);
}

let ids = 0;
export const newId = () => `id-${++ids}`;

const ICONS = {
  curves: "M2 19c5 0 4-13 7-13s2 13 7 13M9 19c4 0 4-9 6.5-9S18 19 22 19",
  forest: "M14 3v18M3 6h9M7 5v2M7 11h11M12 10v2M5 17l3.5-2 3.5 2-3.5 2z",
  slope: "M2 18c12 0 8-12 20-12M5 21h.01M9 21h.01M13 21h.01M12 3h.01M16 3h.01M20 3h.01",
  network: "M12 5 5 11l3 8h8l3-8zM5 11h14M12 5l4 14M12 4v1M4 11h1M19 11h1",
  target: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18M12 8a4 4 0 1 0 0 8 4 4 0 0 0 0-8M12 12h.01",
  steps: "M9 5a3 3 0 1 0 0 6 3 3 0 0 0 0-6M3 20c0-8 12-8 12 0M16 5.5a3 3 0 0 1 0 5.5M18 15c2 1 3 2.5 3 5",
  code: "m8 7-5 5 5 5M16 7l5 5-5 5M13.5 5l-3 14",
  arrows: "M10 6 5 14m0-4v4l3.5-1.5M14 6l5 8m0-4v4l-3.5-1.5M7 19h10m-3-2.5 3 2.5-3 2.5",
  list: "M9 6h11M9 12h11M9 18h11M4 6h.01M4 12h.01M4 18h.01",
  download: "M12 4v11m-4-4 4 4 4-4M5 20h14",
  upload: "M12 16V5M8 9l4-4 4 4M5 20h14",
  file: "M14 3H6v18h12V7zM14 3v4h4",
  remove: "m6 6 12 12M18 6 6 18",
  lock: "M6 11h12v9H6zM8.5 11V8a3.5 3.5 0 0 1 7 0v3",
  widen: "m8 8-4 4 4 4M16 8l4 4-4 4M4 12h16",
};

export const icon = (name) =>
  svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: ICONS[name] }));

/** A select of [value, words] pairs. */
export function select(pairs, value, attributes) {
  const element = h("select", attributes, pairs.map(([each, words]) => h("option", { value: each }, words)));
  element.value = value ?? "";
  return element;
}

/** Radio buttons in a row, of [value, words] pairs. */
export function segments(pairs, value, choose) {
  const name = newId();
  return h("div.segments", pairs.map(([each, words]) =>
    h("label", h("input", { type: "radio", name, value: each, checked: each === value, onchange: () => choose(each) }), words)));
}

/** A button that opens the system's chooser, and hands over a list of files. */
export function chooser(selector, words, take, multiple = false) {
  const input = h("input", { type: "file", multiple, onchange() {
    if (input.files.length) take([...input.files]);
    input.value = ""; // so that a corrected file can be chosen again
  } });
  return h(selector, { onclick: () => input.click() }, words);
}

export function acceptDrops(element, take) {
  element.addEventListener("dragover", () => element.classList.add("dropping"));
  element.addEventListener("dragleave", () => element.classList.remove("dropping"));
  element.addEventListener("drop", ({ dataTransfer }) => {
    element.classList.remove("dropping");
    if (dataTransfer.files.length) take([...dataTransfer.files]);
  });
  return element;
}

let fading;
/** A remark at the foot of the page, which passes unless it `lasts` until the next. */
export function notify(text, lasts = false) {
  const notice = document.getElementById("notice");
  notice.textContent = text;
  clearTimeout(fading);
  if (!lasts) fading = setTimeout(() => (notice.textContent = ""), 2500 + 60 * text.length);
}

export const count = (n, thing) => `${n.toLocaleString("en")} ${thing}${n === 1 ? "" : "s"}`;
