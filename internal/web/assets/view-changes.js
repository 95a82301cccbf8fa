// What got slower or faster, and when.
import { h } from "./dom.js";
import { field } from "./fields.js";
import * as format from "./format.js";
import { nothing } from "./region.js";
import { functionName, meter, table } from "./table.js";
import { baseParams, get, getAll, linkTo, query, stackParams, without } from "./url.js";

function occasion(c) {
  if (!c.began && !c.restart) return `during session ${c.session} of ${c.name}`;
  const labels = format.labels(c.new_labels);
  return `session ${c.session} of ${c.name} ${c.restart ? "restarted" : "began"}${labels && `, with ${labels}`}`;
}

const afterAgainstBefore = (c) => ({
  ...without(baseParams, "zoom", "search"),
  view: "diff",
  function: c.function,
  name: c.name,
  since: c.at,
  "base-session": getAll("session"),
  "base-since": get("since"),
  "base-until": c.at,
});

const columns = [
  { title: "Function", class: "wide", cell: (c) => functionName(c.function) },
  { title: "Step", cell: (c) => (c.after > c.before ? h("span", { class: "bad" }, "▲ rose") : h("span", { class: "fell" }, "▼ fell")) },
  { title: "Before", class: "number", cell: (c) => meter(c.before) },
  { title: "After", class: "number", cell: (c) => meter(c.after) },
  { title: "At", cell: (c) => format.time(c.at) },
  { title: "When", class: "wide wrapped", cell: occasion },
  { title: "p", class: "number", cell: (c) => (c.p < 1e-6 ? "< 1e-6" : c.p.toPrecision(1)) },
  {
    title: "Look closer",
    class: "links",
    cell: (c) => [
      h("a", { "aria-label": `Chart ${c.function} over time`, ...linkTo({ function: c.function }) }, "Chart"),
      h("a", { "aria-label": `Diff around the change in ${c.function}`, ...linkTo(afterAgainstBefore(c)) }, "Diff"),
    ],
  },
];

export default {
  title: "Changes",
  controls: [
    field("Least change, in % of the total", "min-change", { size: 4, placeholder: "0.5", inputmode: "decimal" }),
    h("span", { class: "quiet" }, "Steps in a function's share, the most significant first."),
  ],
  query: () => query([...stackParams, "min-change"]),
  async load(ask, asked) {
    const changes = await ask("changes", asked);
    return changes.length ? table("Changes", columns, changes) : nothing("changes", "No step beyond noise was found. A longer history shows smaller ones.");
  },
};
