// Drafts that are made from an example, or from an analysis file that was saved.

import { chooser, notify } from "./dom.js";
import { Draft } from "./draft.js";
import { analysisNamed, example, fileOf, perform, upload } from "./server.js";

export async function textOf(file) {
  const [{ text }] = await perform({ do: "text", name: file.name, files: [file] });
  return text.replace(/\r\n?/g, "\n");
}

async function saveDraft(key, analysis, values, files, details) {
  const edited = Object.keys(analysis.texts).map((name) => values[name]);
  const withText = async (file) => (edited.includes(file.name) ? { name: file.name, text: await textOf(file) } : file);
  const draft = Object.assign(new Draft(key, analysis), details);
  draft.adopt(values, await Promise.all(files.map(withText)));
  draft.save();
}

export async function draftOfSample(key, analysis, sample) {
  const files = await Promise.all(sample.files.map((name) => example(name).then(upload)));
  await saveDraft(key, analysis, sample.values, files, { sample });
}

async function open(chosen) {
  const withSuffix = (suffix) => files.find(({ name }) => name.toLowerCase().endsWith(suffix));
  let files = await Promise.all(chosen.map(upload));
  const archive = !withSuffix(".toml") && withSuffix(".zip");
  if (archive) {
    const members = await perform({ do: "unpack", name: archive.name, files: [archive] });
    files = await Promise.all(members.map(fileOf).map(upload));
  }
  const file = withSuffix(".toml");
  if (!file) throw new Error("That is not a saved analysis (.toml, or the .zip that holds one). To analyse data, first choose your question.");
  const [{ analysis, values, digests }] = await perform({ do: "open", name: file.name, files: [file] });
  const key = `${analysis}/opened-${Date.now()}`;
  await saveDraft(key, analysisNamed(analysis), values, files, { digests });
  location.hash = key;
}

export const openButton = () =>
  chooser("button.quiet", "Open a saved analysis", (files) => open(files).catch((error) => notify(error.message)), true);
