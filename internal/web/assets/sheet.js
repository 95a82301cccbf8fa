// Lays out a report that the server has worded.
import { h } from "./dom.js";
import { localise, withoutFolders } from "./format.js";
import { functionName } from "./table.js";
import { sparkline } from "./tracks.js";
import { linkTo } from "./url.js";
import { markerDetails, markerName } from "./view-markers.js";

/** @typedef {{text: string, is_function?: boolean, levels?: number[], marker?: {name: string, type: string}, request?: string}} Cell */
/** @typedef {{text?: string, rows?: Cell[][], right?: number}} Item */
/** @typedef {{topic: string, items: Item[]}} Section */

/** @typedef {Record<string, string | number | string[]>} Changes of the URL */

/**
 * @param {Cell[]} row
 * @param {number} i
 * @param {number} right how many first cells are numbers
 * @param {Changes | undefined} flame leads to a flame graph that has the functions
 */
function cell(row, i, right, flame) {
  const { text, is_function: isFunction, levels, marker } = row[i];
  const isLast = i === row.length - 1;
  if (levels) return h("td", { class: "trend" }, sparkline(levels));
  if (isFunction) return h("td", { class: "text" }, flame ? functionName(text, { view: "", ...flame }, { folders: false }) : h("code", { title: text }, withoutFolders(text)));
  if (marker) return h("td", { class: "text" }, markerDetails({ ...marker, text }));
  if (text === ">") return h("td", {}, h("span", { class: "badge cause" }, "here"));
  if (i < right) return h("td", { class: "number" }, text);
  const { marker: named, request } = row[i + 1] ?? {};
  if (request) return h("td", { class: "label" }, h("a", { title: `Explain ${text}`, ...linkTo({ view: "requests", request }) }, text));
  return h("td", { class: isLast && !row.some((other) => other.is_function || other.levels) ? "text" : "label" }, named ? markerName(named) : text);
}

/**
 * body lays out items. An indented sentence quotes something, unless it is a remark or heads a table.
 * @param {Item[]} items
 * @param {Changes} [flame]
 */
export function body(items, flame) {
  /** @type {HTMLElement[]} */
  const blocks = [];
  for (const [i, { text = "", rows, right = 0 }] of items.entries()) {
    const last = blocks.at(-1);
    if (rows) blocks.push(h("table", {}, h("tbody", {}, rows.map((row) => h("tr", {}, row.map((_, n) => cell(row, n, right, flame)))))));
    else if (!text.startsWith(" ")) blocks.push(h("p", {}, localise(text)));
    else if (/^ +(\(.*\)|and .* more)$/.test(text) || (text.endsWith(":") && items[i + 1]?.rows)) blocks.push(h("p", { class: "quiet" }, text));
    else if (last?.tagName === "PRE") last.append(h("span", {}, `\n${text.slice(2)}`));
    else blocks.push(h("pre", {}, text.slice(2)));
  }
  return blocks;
}

/**
 * @param {Section} section
 * @param {{flame?: Changes, beside?: unknown, below?: unknown}} [more] what goes beside its heading, and below all of it
 */
export function drawSection({ topic, items }, { flame, beside, below } = {}) {
  const heading = items.length > 1 && items[0].text?.match(/^(\S.*):$/s)?.[1];
  return h("section", { class: topic && `topic-${topic}` }, heading && h("h3", {}, heading, beside), body(items.slice(heading ? 1 : 0), flame), below);
}
