// The selection against a base.
import { ofChange } from "./colors.js";
import { h, message, onKeys } from "./dom.js";
import { choice, field, searchField, timeField } from "./fields.js";
import { Flame, mostNodes } from "./flame.js";
import * as format from "./format.js";
import { knownSessions, selectedSessions } from "./sessions.js";
import { amount, functionLinks, functionName, table } from "./table.js";
import { momentOf, toParam } from "./times.js";
import { baseParams, get, getAll, linkTo, query, stackParams, without } from "./url.js";

let flame;
const search = searchField();
search.addEventListener("keydown", onKeys({ Enter: () => flame?.nextMatch() }));

// offers returns the likely comparisons, as links.
function offers() {
  const offer = (changes, text) => h("a", { class: "button", ...linkTo(changes) }, text);
  const [since, until] = [momentOf("since"), momentOf("until") || Date.now()];
  const sameSessions = { "base-session": getAll("session") };
  const newest = selectedSessions()[0];
  const before = knownSessions().find((s) => s.name === newest?.name && s.id < newest.id);
  return [
    !Number.isNaN(since) && offer({ ...sameSessions, "base-since": toParam(2 * since - until), "base-until": toParam(since) }, "This range against the one before it"),
    before && offer({ session: newest.id, "base-session": before.id }, `Session ${newest.id} against session ${before.id}`),
    ["session", "since", "until"].some(get) &&
      offer({ ...sameSessions, "base-since": get("since"), "base-until": get("until") }, "Keep this as the base, then select another"),
  ];
}

function describeScale(d) {
  if (d.normalization === "none") return "The base is not scaled.";
  const factor = `The base is scaled by ${d.scale.toPrecision(3)}`;
  return d.normalization === "total" ? `${factor}, to the same total.` : `${factor}, from ${format.duration(d.base_duration_ns)} to ${format.duration(d.duration_ns)}.`;
}

const direction = (d) => (!d.significant ? "quiet" : d.delta > 0 ? "bad" : "fell");

function functions(d) {
  const verdict = (f) => (f.responsible ? h("span", { class: "badge cause" }, "cause") : h("span", { class: "quiet" }, f.significant ? "changed" : "noise"));
  return table("Functions that differ", [
    { title: "Base", class: "number", cell: (f) => amount(f.base, d.unit) },
    { title: "Selection", class: "number", cell: (f) => amount(f.total, d.unit) },
    { title: "Delta", class: "number", cell: (f) => h("span", { class: direction(f) }, amount(f.delta, d.unit, format.signed)) },
    { title: "Change", class: "number", cell: (f) => format.growth(f.base, f.total) },
    { title: "Verdict", cell: verdict },
    { title: "Function", class: "wide", cell: (f) => functionName(f.name, {}) },
    { title: "Look closer", class: "links", cell: (f) => functionLinks(f.name) },
  ], d.functions);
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
  query: () => query([...stackParams, ...baseParams, "normalize"], { all: true, limit: 0, nodes: mostNodes }),
  update: () => flame?.update(),
  async load(ask, asked, listed) {
    if (!baseParams.some(get)) {
      await listed;
      return message("Choose a base", h("p", {}, "Name a session, a label or a range above, to compare the selection with."), h("p", { class: "bar" }, offers()));
    }
    const d = await ask("diff", asked);
    const significant = new Set(d.functions.filter((f) => f.significant).map((f) => f.name));
    const versus = ({ total, base = 0 }) => `${format.value(total, d.unit)} against ${format.value(base, d.unit)} (${format.growth(base, total)})`;
    flame = new Flame(d, { color: (node) => ofChange(node, significant.has(node.name)), describe: versus });
    return [
      h("p", { id: "verdict" },
        h("b", { class: d.significant && direction(d) }, `${format.title(d)}: ${versus(d)}, ${d.significant ? "beyond" : "within"} noise.`),
        ` ${format.count(significant.size, "function")} changed beyond noise: `, h("span", { class: "bad" }, "red grew"), ", ", h("span", { class: "fell" }, "blue fell"), ". ",
        h("br"),
        h("span", { class: "quiet" }, describeScale(d), d.few_profiles && " With so few profiles, a passing phase of work also counts as a change."), " ",
        h("a", linkTo(without(baseParams)), "Choose another base")),
      d.functions.length > 0 && h("div", { class: "upper" }, functions(d)),
      flame.element,
    ];
  },
};
