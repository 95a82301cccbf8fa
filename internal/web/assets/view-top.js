// The costliest functions.
import { fill, h, message } from "./dom.js";
import { choice, searcher, searchField } from "./fields.js";
import * as format from "./format.js";
import { noSamples } from "./region.js";
import { amount, functionLinks, functionName, meter, table } from "./table.js";
import { get, query, stackParams } from "./url.js";

const summary = h("span", { class: "quiet", role: "status" });
const list = h("div");
let top;
let searched;

function draw() {
  const test = searcher();
  const rows = test ? top.functions.filter((f) => test(f.name)) : top.functions;
  const figures = (title, key) => [
    { title, class: "number", sorted: (get("sort") || "self") === key, cell: (f) => amount(f[key], top.unit) },
    { title: `${title} %`, class: "number", cell: (f) => meter(format.share(f[key], top.total)) },
  ];
  const columns = [
    ...figures("Self", "self"),
    ...figures("Total", "total"),
    { title: "Function", class: "wide", cell: (f) => functionName(f.name) },
    { title: "Look closer", class: "links", cell: (f) => functionLinks(f.name) },
  ];
  searched = get("search");
  fill(summary, `${format.title(top)}: ${format.summary(top)}, ${format.count(rows.length, "function")}`);
  return fill(list, rows.length || !test ? table("Functions", columns, rows) : message("No function matches", h("p", {}, "Change or clear the search.")));
}

export default {
  title: "Functions",
  controls: [searchField(), choice("Rank by", "sort", { "": "Self", total: "Total" }), summary],
  query: () => query([...stackParams, "sort"], { limit: 0 }),
  update: () => list.isConnected && searched !== get("search") && draw(),
  async load(ask, asked) {
    fill(summary);
    top = await ask("top", asked);
    return top.functions.length || top.total ? draw() : noSamples();
  },
};
