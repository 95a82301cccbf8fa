// Crashes, grouped by their cause.
import { h } from "./dom.js";
import { time, withoutFolders } from "./format.js";
import { nothing } from "./region.js";
import { sparkline } from "./tracks.js";
import { allTime, linkTo, query, sessionParams, without } from "./url.js";

/**
 * @typedef {object} Cause
 * @property {string} signature
 * @property {string} title
 * @property {string} function
 * @property {string} count
 * @property {boolean} is_new
 * @property {string} names
 * @property {string} versions
 * @property {string} first
 * @property {string} last
 * @property {number[]} trend
 * @property {number[]} postmortems the latest first
 * @property {number} [bundle]
 */

/**
 * @param {number} session
 * @param {string} text
 */
const postmortem = (session, text) => h("a", linkTo({ ...allTime, ...without("limit", "signature"), view: "postmortem", session }), text);

/** @param {Cause} c */
function links({ postmortems, bundle }) {
  return h("div", { class: "bar" },
    postmortems.length > 0 && postmortem(postmortems[0], "Latest postmortem"),
    postmortems.length > 1 && postmortem(postmortems[postmortems.length - 1], "First"),
    bundle && h("a", { href: `export/bundle?session=${bundle}`, target: "_blank", rel: "noopener", title: `Session ${bundle} as one file, log lines included` }, "Bundle"),
    postmortems.length > 2 && h("details", {}, h("summary", {}, "Others"), h("div", { class: "bar" }, postmortems.slice(1, -1).map((id) => postmortem(id, `#${id}`)))));
}

/** @param {Cause} c */
const row = (c) =>
  h("li", { id: `cause-${c.signature}` },
    h("div", {},
      h("h3", {}, c.is_new && [h("span", { class: "badge crashed", title: "Only the latest version has crashed so" }, "new"), " "], c.title),
      c.function && h("p", {}, "in ", h("code", { title: c.function }, withoutFolders(c.function))),
      h("p", { class: "quiet" }, h("span", { class: "versions" }, c.names, " ", c.versions), " · ", h("code", {}, c.signature)),
      links(c)),
    h("div", {},
      h("b", {}, c.count),
      sparkline(c.trend),
      h("p", { class: "quiet when" }, [...new Set([time(c.first), time(c.last)])].join(" to "))));

export default {
  title: "Crashes",
  controls: [],
  path: () => `crashes?${query([...sessionParams, "since", "until"])}`,
  /** @param {{summary: string, causes: Cause[], since: string, step: string} | null} crashes */
  draw(crashes) {
    if (!crashes) return nothing("crash", "A session that closed, or whose process is known to have succeeded, is no crash.");
    return [
      h("p", {}, h("b", {}, `${crashes.summary}.`), " ", h("span", { class: "quiet" }, `Trends begin at ${time(crashes.since)}, in steps of ${crashes.step}.`)),
      h("ul", { class: "causes" }, crashes.causes.map(row)),
    ];
  },
};
