// Ties controls to parameters of the URL, both ways.
import { h } from "./dom.js";
import { fromField, toField } from "./times.js";
import { get, getAll, go, onChange } from "./url.js";

// bind has a control show a parameter. changesFor says what a new value does to the URL.
export function bind(control, name, { show = (text) => text, changesFor = (text) => ({ [name]: text.trim() }) } = {}) {
  let shown;
  const update = () => {
    const text = getAll(name).join(",");
    if (text !== shown) control.value = show((shown = text));
  };
  control.addEventListener("change", () => go(changesFor(control.value)));
  onChange(update);
  update();
  return control;
}

export const field = (label, name, attributes) => h("label", {}, label, bind(h("input", { id: name, autocomplete: "off", ...attributes }), name));

export const timeField = (label, name, placeholder) =>
  h("label", {}, label, bind(h("input", { id: name, class: "time", autocomplete: "off", placeholder }), name, {
    show: toField,
    changesFor: (text) => ({ [name]: fromField(text) }),
  }));

export const choice = (label, name, options) =>
  h("label", {}, label, bind(h("select", { id: name }, Object.entries(options).map(([value, text]) => h("option", { value }, text))), name));

// liveField acts at each key, and so leaves no trail for Back.
export function liveField(input, name) {
  input.addEventListener("input", () => go({ [name]: input.value }, { replace: true }));
  const update = () => input.value !== get(name) && (input.value = get(name));
  onChange(update);
  update();
  return input;
}

export const searchField = () =>
  liveField(h("input", { id: "search", type: "search", placeholder: "Search functions ( / )", "aria-label": "Search functions, by text or regular expression" }), "search");
