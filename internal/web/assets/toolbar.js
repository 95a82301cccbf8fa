// The controls of the selection, and the chips that show what is in force.
import { $, fill, h } from "./dom.js";
import { bind } from "./fields.js";
import * as format from "./format.js";
import { fromField, toField } from "./times.js";
import { adding, get, getAll, go, linkTo, without } from "./url.js";

const mostSuggestions = 500;
const examples = { label: "key=value, !=, =~", thread: "name or ID", focus: "regexp to keep", ignore: "regexp to drop" };

for (const name of ["name", "status"]) bind($(name), name, { changesFor: (text) => ({ [name]: text, session: "" }) });

let types = [];

// The chart follows a time that is typed, which may be a sliver of all that there is.
for (const name of ["since", "until"]) {
  bind($(name), name, { show: toField, changesFor: (text) => ({ [name]: fromField(text), [`chart-${name}`]: fromField(text) }) });
}

$("type").addEventListener("change", () => {
  const { kind = "", type = "" } = $("type").selectedOptions[0].dataset;
  go({ kind, type, zoom: "" });
});

function showExample() {
  const kind = $("filter-kind").value;
  $("filter-text").placeholder = examples[kind];
  $("filter-text").setAttribute("list", kind === "label" ? "labels" : "");
}
$("filter-kind").addEventListener("change", showExample);
showExample();

$("add-filter").addEventListener("submit", (event) => {
  event.preventDefault();
  const [name, text] = [$("filter-kind").value, $("filter-text").value.trim()];
  $("filter-text").value = "";
  if (text) go({ [name]: name === "thread" ? text : adding(text) });
});

// isNew spares a list that is open from being drawn again as the store grows.
const drawn = new Map();
const isNew = (part, content) => drawn.get(part) !== drawn.set(part, JSON.stringify(content)).get(part);

export function setNames(names) {
  const all = new Set([...names, ...getAll("name")]);
  if (!isNew("names", [...all])) return;
  fill($("name"), h("option", { value: "" }, "Any name"), [...all].map((name) => h("option", { value: name }, name)));
  $("name").value = get("name");
}

// setContents offers the types and labels that the selected sessions have.
export function setContents(info) {
  if (!isNew("contents", [info.labels, info.sample_labels, info.types])) return;
  const pairs = Object.entries(info.labels).flatMap(([key, values]) => values.map((value) => `${key}=${value}`));
  fill($("labels"), [...info.sample_labels.map((key) => `${key}=`), ...pairs].slice(0, mostSuggestions).map((value) => h("option", { value })));
  types = info.types;
  drawTypes();
}

function drawTypes() {
  const option = (kind, type, text) => h("option", { "data-kind": kind, "data-type": type }, text);
  const isUnique = (t) => types.every((other) => other.kind !== t.kind || other.type !== t.type || other.unit === t.unit);
  const byName = new Map(types.map((t) => [`${t.kind} ${t.type}/${t.unit}`, t])); // modes do not matter here
  const options = [...byName.values()].map((t) => {
    const type = isUnique(t) ? t.type : `${t.type}/${t.unit}`;
    return option(t.kind, type, format.title({ kind: t.kind, type }));
  });
  options.unshift(option("", "", "Default"));
  const [kind, type] = [get("kind"), get("type")];
  let chosen = options.findIndex(({ dataset }) => dataset.kind === kind && dataset.type === type);
  if (chosen < 0) chosen = options.push(option(kind, type, `${kind} ${type}`)) - 1;
  fill($("type"), options).selectedIndex = chosen;
}

const chipNames = { session: "session", name: "name", status: "status", label: "label", thread: "thread", focus: "focus", ignore: "ignore", function: "chart of", marker: "marker", route: "route", signature: "crash" };
const chipViews = { marker: "markers", route: "requests", signature: "postmortem" };

function drawChips() {
  const inForce = Object.entries(chipNames).filter(([name]) => !chipViews[name] || get("view") === chipViews[name]);
  const chips = inForce.flatMap(([name, title]) =>
    getAll(name).map((value) => {
      const link = linkTo({ [name]: getAll(name).filter((other) => other !== value) });
      return h("li", {}, h("a", { class: "chip", "aria-label": `Remove ${title} ${value}`, title: value, ...link }, h("span", { class: "quiet" }, title), h("code", {}, value), "×"));
    }),
  );
  const hadFocus = $("chips").contains(document.activeElement);
  fill($("chips"), chips, chips.length > 1 && h("li", {}, h("a", linkTo(without(Object.keys(chipNames))), "Clear all")));
  if (hadFocus) ($("chips").querySelector("a") ?? $("filter-text")).focus();
}

export function drawToolbar() {
  drawTypes();
  drawChips();
}
