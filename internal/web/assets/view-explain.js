// Where one request spent its time.
import { h } from "./dom.js";
import { body, drawSection } from "./sheet.js";
import { toParam } from "./times.js";
import { TrackView } from "./tracks.js";
import { allTime, linkTo, query, without } from "./url.js";

/**
 * @typedef {object} Explanation
 * @property {import("./sheet.js").Section[]} sections
 * @property {import("./tracks.js").Tracks} tracks
 * @property {number} session
 * @property {number} start
 * @property {number} end
 * @property {boolean} is_traced
 */

const states = new TrackView("states", "States of the request, over its time", {});

/** @param {import("./tracks.js").Tracks} tracks */
function legend({ tracks }) {
  const seen = new Set(tracks.flatMap((track) => track.spans ?? []).map((span) => span.class).filter(Boolean));
  return h("p", { class: "bar legend" }, [...seen].map((state) => h("span", {}, h("i", { class: `span ${state}` }), state)));
}

export default {
  title: "Request",
  controls: [h("a", { id: "all-requests", ...linkTo(without("request")) }, "← All requests")],
  path: () => `explain?${query(["request"])}`,
  /** @param {Explanation} e */
  draw(e) {
    const [summary, identity, ...rest] = e.sections;
    const meanwhile = { ...allTime, ...without("request", "thread"), session: e.session, since: toParam(Math.floor(e.start)), until: toParam(Math.floor(e.end) + 1) };
    return [
      h("header", { class: "explained" },
        h("h2", {}, summary.items[0].text),
        body(identity.items),
        h("p", { class: "bar" },
          h("a", linkTo({ ...meanwhile, view: "timeline" }), "What else happened meanwhile"),
          e.is_traced && h("a", { href: `export/trace?${query(["request"])}`, target: "_blank", rel: "noopener" }, "Save its trace, for go tool trace"))),
      states.show(e.tracks),
      legend(e.tracks),
      h("article", { class: "sheet" }, rest.map((section) => drawSection(section))),
    ];
  },
};
