// Tables, and the cells that several of them have.
import { h } from "./dom.js";
import * as format from "./format.js";
import { linkTo } from "./url.js";

const pageSize = 100;

// table shows rows a page at a time. A column is {title, cell, class}, where cell takes a row.
export function table(label, columns, rows) {
  const body = h("tbody");
  const more = h("button", { onclick: () => addPage().focus() });
  function addPage() {
    const page = rows.slice(body.rows.length, body.rows.length + pageSize);
    const added = page.map((row) => h("tr", { tabindex: -1 }, columns.map((column) => h("td", { class: column.class }, column.cell(row)))));
    body.append(...added);
    more.hidden = body.rows.length === rows.length;
    more.textContent = `Show more (${format.number(rows.length - body.rows.length)} left)`;
    return added[0];
  }
  addPage();
  const head = columns.map((column) => h("th", { scope: "col", class: column.class, "aria-sort": column.sorted && "descending" }, column.title));
  return h("div", { class: "table" }, h("table", { "aria-label": label }, h("thead", {}, h("tr", {}, head)), body), more);
}

// amount shows a value, with every digit of it in the tooltip.
export const amount = (v, unit, show = format.value) => h("span", { title: format.exact(v, unit) }, show(v, unit));

export const meter = (fraction) =>
  h("span", { class: "meter" }, h("i", { style: { width: `${100 * Math.min(Math.abs(fraction), 1)}%` } }), format.percent(fraction));

const patternFor = (name) => `^${name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}$`;

// functionName links to the function's frames in a flame graph.
export function functionName(name, changes = { view: "" }) {
  const short = format.withoutFolders(name);
  const link = linkTo({ search: patternFor(name), zoom: "", ...changes });
  return h("a", { class: "function", title: name, ...link }, h("span", { class: "quiet" }, name.slice(0, name.length - short.length)), short);
}

export const functionLinks = (name) => [
  h("a", { title: "Keep only the stacks that pass through it", "aria-label": `Focus on ${name}`, ...linkTo({ focus: patternFor(name) }) }, "Focus"),
  h("a", { title: "Chart it over time", "aria-label": `Chart ${name} over time`, ...linkTo({ function: name }) }, "Chart"),
];
