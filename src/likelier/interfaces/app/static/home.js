// The first screen: the questions that can be asked.

import { h, icon } from "./dom.js";
import { catalogue } from "./server.js";

export function home() {
  const cards = (forSpecialists, heading) =>
    h("ul.cards", catalogue.analyses.filter((each) => each.forSpecialists === forSpecialists).map((each) => card(each, heading)));
  return h("div.home",
    h("h1", { tabindex: -1 }, "What would you like to know?"),
    h("p.lead", icon("lock"), "Everything is worked out on this computer. Your data never leave it."),
    cards(false, "h2"),
    h("section.specialists", h("h2", "Further tools"), cards(true, "h3")),
    h("p.version", `likelier ${catalogue.version}`));
}

function card(analysis, heading) {
  return h("li.card",
    h("span.badge", icon(analysis.icon)),
    h(heading, h("a.question", { href: `#${analysis.command}` }, analysis.question)),
    h("p", analysis.bring),
    sampleLinks(analysis));
}

export function sampleLinks({ command, samples }) {
  const links = samples.map(({ title }, index) => h("a", { href: `#${command}/example-${index + 1}` }, title));
  return samples.length > 0 && h("p.samples", h("span", "Try"), links);
}
