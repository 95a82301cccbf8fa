// Tables, and the cells that several of them have.
import { h } from "./dom.js";
import * as format from "./format.js";
import { adding, linkTo } from "./url.js";

// table shows rows a page at a time. A column is {title, cell, class}, where cell takes a row.
export function table(label, columns, rows, firstPage = 100) {
  const body = h("tbody");
  const more = h("button", { onclick: () => addPage().focus() });
  function addPage() {
    const page = rows.slice(body.rows.length, body.rows.length + (body.rows.length ? 100 : firstPage));
    const added = page.map((row) => h("tr", { tabindex: -1 }, columns.map((column) => h("td", { class: column.class, "data-title": column.title }, column.cell(row)))));
    body.append(...added);
    more.hidden = body.rows.length === rows.length;
    more.textContent = `Show more (${format.number(rows.length - body.rows.length)} left)`;
    return added[0];
  }
  addPage();
  const head = columns.map((column) => h("th", { scope: "col", class: column.class, "aria-sort": column.sorted }, column.heading ?? column.title));
  return h("div", { class: "table" }, h("table", { "aria-label": label }, h("thead", {}, h("tr", {}, head)), body), more);
}

// amount shows a value, with every digit of it in the tooltip.
export const amount = ({ text, exact }) => h("span", { title: exact }, text);

export const meter = ({ text, fraction }) =>
  h("span", { class: "meter" }, h("i", { style: { width: `${100 * Math.min(Math.abs(fraction), 1)}%` } }), text);

const patternFor = (name) => `^${name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}$`;

// functionName links to the function's frames in a flame graph.
export function functionName(name, changes = { view: "" }, { folders = true } = {}) {
  const short = format.withoutFolders(name);
  const link = linkTo({ search: patternFor(name), zoom: "", ...changes });
  return h("a", { class: "function", title: name, ...link }, folders && h("span", { class: "quiet" }, name.slice(0, name.length - short.length)), short);
}

export const functionLinks = (name) => [
  h("a", { title: "Keep only the stacks that pass through it", "aria-label": `Focus on ${name}`, ...linkTo({ focus: adding(patternFor(name)) }) }, "Focus"),
  h("a", { title: "Chart it over time", "aria-label": `Chart ${name} over time`, ...linkTo({ function: name }) }, "Chart"),
];
