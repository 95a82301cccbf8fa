// The selection against a base.
import { ofChange } from "./colors.js";
import { h, message, onKeys } from "./dom.js";
import { choice, field, searchField, timeField } from "./fields.js";
import { Flame } from "./flame.js";
import * as format from "./format.js";
import { noSamples } from "./region.js";
import { knownSessions, selectedSessions } from "./sessions.js";
import { amount, functionLinks, functionName, table } from "./table.js";
import { momentOf, toParam } from "./times.js";
import { adding, baseParams, get, getAll, linkTo, query, stackParams, without } from "./url.js";

const flame = new Flame(ofChange);
const search = searchField();
search.addEventListener("keydown", onKeys({ Enter: () => flame.nextMatch() }));

// offers returns the likely comparisons, as links.
function offers() {
  const offer = (changes, text) => h("a", { class: "button", ...linkTo(changes) }, text);
  const [since, until] = [momentOf("since"), momentOf("until") || Date.now()];
  const sameSessions = { "base-session": getAll("session") };
  const newest = selectedSessions()[0];
  const before = knownSessions().slice(knownSessions().indexOf(newest) + 1).find((s) => s.name === newest?.name);
  return [
    !Number.isNaN(since) && offer({ ...sameSessions, "base-since": toParam(2 * since - until), "base-until": toParam(since) }, "This range against the one before it"),
    before && offer({ session: newest.id, "base-session": before.id }, `Session ${newest.id} against session ${before.id}`),
    ["session", "since", "until"].some(get) &&
      offer({ ...sameSessions, "base-since": get("since"), "base-until": get("until") }, "Keep this as the base, then select another"),
  ];
}

const direction = (d) => ["fell", "quiet", "bad"][d.direction + 1];

function functions(d) {
  const verdict = (f) => h("span", { class: f.verdict === "cause" ? "badge cause" : "quiet" }, f.verdict);
  return table("Functions that differ", [
    { title: "Base", class: "number", cell: (f) => amount(f.base) },
    { title: "Selection", class: "number", cell: (f) => amount(f.total) },
    { title: "Delta", class: "number untitled", cell: (f) => h("span", { class: direction(f) }, amount(f.delta)) },
    { title: "Change", class: "number untitled", cell: (f) => f.growth },
    { title: "Verdict", class: "untitled", cell: verdict },
    { title: "Function", class: "wide name", cell: (f) => functionName(f.name, {}) },
    { title: "Look closer", class: "links", cell: (f) => functionLinks(f.name) },
  ], d.rows);
}

// apart offers to take out of the selection what one label puts in the base.
function apart() {
  const [label, ...others] = getAll("base-label");
  const opposite = label?.replace(/=~|!~|!=|=/, (operator) => ({ "=": "!=", "!=": "=", "=~": "!~", "!~": "=~" })[operator]);
  return label && !others.length && [h("a", { id: "apart", ...linkTo({ label: adding(opposite) }) }, `Select only ${opposite}`), " · "];
}

export default {
  title: "Diff",
  controls: [
    search,
    field("Base session", "base-session", { size: 5, placeholder: "any" }),
    field("label", "base-label", { size: 12, placeholder: "key=value" }),
    timeField("since", "base-since", "the start"),
    timeField("until", "base-until", "now"),
    choice("scale", "normalize", { "": "by time", total: "by total", none: "none" }),
  ],
  path: () => (baseParams.some(get) ? `diff?${query([...stackParams, ...baseParams, "normalize", "zoom", "search", "exact"])}` : ""),
  looks: () => !baseParams.some(get) && offers().map((link) => link?.href).join(),
  update: () => flame.update(),
  draw(d) {
    if (!baseParams.some(get)) return message("Choose a base", h("p", {}, "Name a session, a label or a range above, to compare the selection with."), h("p", { class: "bar" }, offers()));
    if (!d) return noSamples();
    const [verdict, ...reasons] = d.verdict;
    return [
      h("p", { id: "verdict" },
        h("b", { class: d.direction !== 0 && direction(d) }, `${verdict}.`), " ", h("span", { class: "bad" }, "Red grew"), ", ", h("span", { class: "fell" }, "blue fell"), ". ",
        h("span", { class: "quiet" }, reasons.join(" ")),
        h("br"),
        h("span", { id: "base" }, format.localise(d.base)), " ", d.overlaps && apart(), h("a", linkTo(without(baseParams)), "Choose another base")),
      d.rows.length > 0 && h("div", { class: "upper" }, functions(d), d.note && h("p", { class: "quiet caption" }, d.note)),
      flame.show(d.flame),
    ];
  },
};
