// Talking to the server. Addresses are relative, and so carry the token.

const GONE = "likelier has stopped. Start it again, and use the page that it opens.";

async function ask(path, options) {
  const response = await fetch(path, options).catch((error) => {
    throw error.name === "AbortError" ? error : new Error(GONE);
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export const catalogue = await (await ask("catalogue")).json();

export const analysisNamed = (command) => catalogue.analyses.find((each) => each.command === command);

export const quit = () => ask("quit", { method: "POST" });

export async function upload(file) {
  const response = await ask("upload", { method: "POST", body: file }).catch((error) => {
    throw new Error(`${file.name}: ${error.message}`);
  });
  const { id } = await response.json();
  return { name: file.name.replace(/[\\:*?"<>|]/g, "_"), id }; // as Windows would have it
}

export const example = async (name) => new File([await (await ask(`examples/${name}`)).blob()], name);

/** A job's events as they come. Aborting the signal cancels the work. */
export async function* events(job, signal) {
  const response = await ask("job", { method: "POST", body: JSON.stringify(job), signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read; !(read = await reader.read()).done; ) {
    const lines = read.value.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop();
    for (const event of lines.map((line) => JSON.parse(line))) {
      signal?.throwIfAborted();
      if (event.event === "done") return;
      yield event;
    }
  }
  throw new Error("The analysis stopped unexpectedly, perhaps for want of memory. If it does so again, install likelier again.");
}

/** All its events at once. A problem is thrown. */
export async function perform(job, signal) {
  const found = [];
  for await (const event of events(job, signal)) {
    if (event.event === "problem") throw new Error(event.text);
    found.push(event);
  }
  return found;
}

export function fileOf({ name, content }) {
  return new File([Uint8Array.from(atob(content), (letter) => letter.charCodeAt(0))], name);
}

/** Runs tasks of which only the newest matters: each is given a signal, which the next aborts. */
export function newest() {
  let controller;
  return (task) => {
    controller?.abort();
    const { signal } = (controller = new AbortController());
    return task?.(signal);
  };
}

// An app that was started by a double click stops some time after its last tab has closed.
export const tab = crypto.randomUUID();
const attend = () => navigator.sendBeacon(`tab?id=${tab}&open`);
attend();
addEventListener("pageshow", attend);
addEventListener("pagehide", () => navigator.sendBeacon(`tab?id=${tab}`));
