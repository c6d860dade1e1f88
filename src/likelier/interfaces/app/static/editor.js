// A text with numbered lines, in which the line of an error is marked.

import { acceptDrops, chooser, fill, h, notify } from "./dom.js";
import { textOf } from "./opening.js";
import { upload } from "./server.js";

export function editor(workspace, option) {
  const input = workspace.draft.input(option.name);
  // The lines lie behind the box, so that they wrap as it does and give it its height.
  const lines = h("ol", { "aria-hidden": "true" });
  const box = h("textarea", { "aria-label": option.label, spellcheck: "false", autocapitalize: "off", value: input.text, oninput() {
    input.text = box.value;
    workspace.changed(true);
  } });
  const scroller = h("div.editor", h("div", lines, box));
  const name = h("p.help");

  async function take([file]) {
    try {
      box.value = input.text = await textOf(await upload(file));
    } catch (error) {
      return notify(error.message);
    }
    if (input.textName !== file.name) workspace.draft.forgetData(option.name);
    input.textName = file.name;
    workspace.changed();
  }

  let marked;
  workspace.watch(() => {
    const { place } = workspace.found;
    const faulty = place?.name === input.textName ? place.line : null;
    fill(lines, input.text.split("\n").map((line, at) => h("li", { class: at + 1 === faulty && "faulty" }, line)));
    box.setAttribute("aria-invalid", faulty !== null);
    name.textContent = input.textName;
    const line = lines.children[faulty - 1];
    if (marked !== (marked = faulty) && line && document.activeElement !== box) scroller.scrollTo(0, line.offsetTop - 80);
  });
  return acceptDrops(h("div", scroller, h("div.below", name, chooser("button.quiet", "Open a file", take))), take);
}
