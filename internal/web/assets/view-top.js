// The costliest functions.
import { fill, h, message } from "./dom.js";
import { choice, searchField } from "./fields.js";
import { noSamples } from "./region.js";
import { amount, functionLinks, functionName, meter, table } from "./table.js";
import { get, query, stackParams } from "./url.js";

const summary = h("span", { class: "quiet", role: "status" });

function draw(top) {
  fill(summary, top?.summary);
  if (!top) return noSamples();
  if (!top.rows.length && get("search")) return message("No function matches", h("p", {}, "Change or clear the search."));
  const figures = (title, key) => [
    { title, class: "number", sorted: (get("sort") || "self") === key && "descending", cell: (f) => amount(f[key]) },
    { title: `${title} %`, class: "number untitled", cell: (f) => meter(f[`${key}_share`]) },
  ];
  const columns = [
    ...figures("Self", "self"),
    ...figures("Total", "total"),
    { title: "Function", class: "wide name", cell: (f) => functionName(f.name) },
    { title: "Look closer", class: "links", cell: (f) => functionLinks(f.name) },
  ];
  return [table("Functions", columns, top.rows), top.note && h("p", { class: "quiet caption" }, top.note, " Search for the others.")];
}

export default {
  title: "Functions",
  controls: [searchField(), choice("Rank by", "sort", { "": "Self", total: "Total" }), summary],
  path: () => `functions?${query([...stackParams, "sort", "search"])}`,
  draw,
};
