// Which screen the address names: #meta, or #meta/example-1, each with a draft of its own.

import { fill, h, notify } from "./dom.js";
import { Draft } from "./draft.js";
import { home } from "./home.js";
import { draftOfSample, openButton } from "./opening.js";
import { analysisNamed, quit } from "./server.js";
import { Workspace } from "./workspace.js";

const [main, place, actions] = ["main", "place", "actions"].map((id) => document.getElementById(id));
let workspace;

async function show(event) {
  const key = location.hash.slice(1);
  const [command, variant] = key.split("/");
  const analysis = analysisNamed(command);
  const sample = analysis?.samples[variant?.match(/^example-(\d+)$/)?.[1] - 1];
  if (sample && !Draft.exists(key)) {
    await draftOfSample(key, analysis, sample).catch((error) => notify(error.message));
    if (key !== location.hash.slice(1)) return;
  }
  workspace?.close();
  workspace = analysis && new Workspace(analysis, key);
  document.title = analysis ? `${analysis.question} – likelier` : "likelier";
  fill(place, analysis && [h("a.back", { href: "#" }, "All questions"), h("h1", { tabindex: -1 }, analysis.question)]);
  fill(actions, openButton(), workspace?.downloads);
  fill(main, workspace?.element ?? home());
  // So that a screen reader begins at the top of the new screen.
  if (event) document.querySelector("h1").focus();
}

document.getElementById("quit").addEventListener("click", async () => {
  if (!confirm("Stop likelier, in every tab? Anything that you have not downloaded will be gone.")) return;
  workspace?.close();
  await quit().catch(() => {});
  sessionStorage.clear();
  removeEventListener("hashchange", show);
  fill(document.body, h("main.farewell", h("h1", "likelier has stopped"), h("p", "Its copies of your files are deleted. You can close this tab.")));
});

// A file that is dropped beside its place would otherwise replace the page.
for (const name of ["dragover", "drop"]) {
  addEventListener(name, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}
addEventListener("hashchange", show);
show();
