// Builds elements. Stored text enters the page only here, and only as text nodes.

export const $ = (id) => document.getElementById(id);

// visible spells out the characters that would hide or reorder the text around them.
export const visible = (text) =>
  text.replace(/(?![\t\n])[\p{Cc}\p{Bidi_Control}]/gu, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);

const absent = (value) => value === undefined || value === null || value === false;

// fill replaces an element's children with those of a nested list.
export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (!absent(child)) element.append(child instanceof Node ? child : visible(String(child)));
  }
  return element;
}

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (absent(value)) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else element.setAttribute(name, value);
  }
  return fill(element, children);
}

export const h = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// keys writes a hint, in which [brackets] mark keys.
export const keys = (id, hint) =>
  h("span", { id, class: "keys" }, hint.split(/\[(.+?)\]/).map((part, i) => (i % 2 ? h("kbd", {}, part) : part)));

export const message = (title, ...body) => h("div", { class: "message", role: "status" }, h("h2", {}, title), body);

export const clamp = (value, least, most) => Math.max(least, Math.min(value, most));

// onKeys runs the action named for a key, and leaves the browser's shortcuts alone.
export const onKeys = (actions) => (event) => {
  if (!Object.hasOwn(actions, event.key) || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  actions[event.key](event);
};
