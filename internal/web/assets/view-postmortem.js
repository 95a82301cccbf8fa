// The last moments of a session.
import { h } from "./dom.js";
import { localise } from "./format.js";
import { nothing } from "./region.js";
import { badge } from "./sessions.js";
import { body, drawSection } from "./sheet.js";
import { allTime, linkTo, query, sessionParams, without } from "./url.js";

function ending(r, [who, how, ...notes]) {
  return h("header", { class: r.status },
    h("h2", {}, who.text, " ", badge(r)),
    h("p", { class: "lead" }, localise(how.text)),
    body(notes),
    h("p", { class: "quiet" }, r.labels));
}

function part(r, section) {
  const session = { ...allTime, ...without("view", "focus", "ignore", "thread", "signature", "limit"), session: r.session };
  const flame = r.profiles[section.topic] && { ...session, ...r.profiles[section.topic] };
  const below = {
    crash: h("details", {}, h("summary", {}, "The whole report"), h("pre", {}, r.report)),
    unfinished: r.more && h("p", {}, h("a", { id: "more-unfinished", ...linkTo({ limit: r.more.limit }) }, r.more.text)),
  }[section.topic];
  const beside = flame ? h("a", linkTo(flame), "Flame graph") : section.topic === "memory" && h("a", linkTo({ ...session, view: "timeline" }), "Timeline");
  return drawSection(section, { flame, beside, below });
}

export default {
  title: "Postmortem",
  controls: [],
  path: () => `postmortem?${query([...sessionParams, "since", "until", "limit", "signature", "first"])}`,
  draw(r) {
    if (!r) return nothing("crash", "Pick any session in the list to see its last moments.");
    const [first, ...rest] = r.sections;
    return h("article", { class: "postmortem sheet" }, ending(r, first.items), rest.map((section) => part(r, section)));
  },
};
