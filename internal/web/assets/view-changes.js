// What got slower or faster, and when.
import { h, message } from "./dom.js";
import { field } from "./fields.js";
import * as format from "./format.js";
import { noSamples, nothing } from "./region.js";
import { functionName, meter, table } from "./table.js";
import { baseParams, get, getAll, linkTo, query, stackParams, without } from "./url.js";

const afterAgainstBefore = (c) => ({
  ...without(baseParams, "zoom", "search"),
  view: "diff",
  function: c.function,
  name: c.name,
  since: c.at,
  until: c.next ?? get("until"),
  "base-session": getAll("session"),
  "base-since": c.previous ?? get("since"),
  "base-until": c.at,
});

const columns = [
  { title: "Function", class: "wide name", cell: (c) => functionName(c.function) },
  { title: "Step", class: "untitled", cell: (c) => (c.after.fraction > c.before.fraction ? h("span", { class: "bad" }, "▲ rose") : h("span", { class: "fell" }, "▼ fell")) },
  { title: "Before", class: "number", cell: (c) => meter(c.before) },
  { title: "After", class: "number", cell: (c) => meter(c.after) },
  { title: "At", cell: (c) => format.time(c.at) },
  { title: "When", class: "wide wrapped", cell: (c) => c.occasion.replace(/^when /, "") },
  { title: "p", class: "number", cell: (c) => c.p },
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
  path: () => `changes?${query([...stackParams, "min-change"])}`,
  draw(changes) {
    if (!changes) return noSamples();
    if (!changes.verdict) return message("Too little to search", h("p", {}, "Select more time or more sessions, or compare two runs in ", h("a", linkTo({ view: "diff" }), "Diff"), "."));
    const verdict = format.localise(changes.verdict);
    return changes.rows.length ? [h("p", { class: "quiet" }, verdict), table("Changes", columns, changes.rows)] : nothing("changes", verdict);
  },
};
