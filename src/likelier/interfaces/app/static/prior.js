// A prior, drawn and put into words as it is typed. The server does the sums.

import { fill, h, svg } from "./dom.js";
import { newest, perform } from "./server.js";

const [WIDTH, HEIGHT, FOOT] = [400, 56, 18];

export function priorPicture(workspace, option, box) {
  const element = h("div.prior", { "aria-live": "polite" });
  const start = newest();
  let last;
  workspace.watch(() => {
    const job = { do: "prior", option, text: box.value.trim(), measure: workspace.draft.values.measure ?? workspace.measure };
    if (last === (last = JSON.stringify(job))) return;
    start(async (signal) => {
      // What is wrong with a prior is for the analysis to say.
      const [preview] = job.text ? await perform(job, signal).catch(() => []) : [];
      if (!signal.aborted) fill(element, preview && [preview.curve.length > 1 && drawing(preview), h("p", preview.words)]);
    });
  });
  return element;
}

function drawing({ curve, ticks, middle: [low, high], null: none }) {
  const line = (points) => points.map(([x, y]) => `${x * WIDTH},${HEIGHT - y * (HEIGHT - 3)}`).join(" ");
  const inner = curve.filter(([x]) => x >= low && x <= high);
  const upright = (x, from, to, kind) => svg("path", { class: kind, d: `M${x * WIDTH} ${from}V${to}` });
  return svg("svg", { viewBox: `-14 0 ${WIDTH + 28} ${HEIGHT + FOOT}`, "aria-hidden": "true" },
    inner.length > 0 && svg("polygon", { points: line([[inner[0][0], 0], ...inner, [inner.at(-1)[0], 0]]) }),
    svg("polyline", { points: line(curve) }),
    svg("path", { d: `M0 ${HEIGHT}H${WIDTH}` }),
    none !== null && upright(none, 0, HEIGHT, "null"),
    ticks.map(([x, label]) => [upright(x, HEIGHT, HEIGHT + 3, "tick"), svg("text", { x: x * WIDTH, y: HEIGHT + FOOT - 2 }, label)]));
}
