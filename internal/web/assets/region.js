// A Region is a part of the page that shows an answer, or why there is none.
import { ask, Refusal } from "./api.js";
import { fill, h, message } from "./dom.js";
import { allTime, get, linkTo, without } from "./url.js";

let generation = 0;

// forgetAnswers makes every region ask again.
export const forgetAnswers = () => generation++;
export const retry = () => dispatchEvent(new Event("refresh"));

export class Region {
  #element;
  #key;
  #pending;

  constructor(element) {
    this.#element = element;
  }

  // show fills the region with what load returns, unless the key says that it already has.
  // The old content stays meanwhile. load is given a function to ask with.
  async show(key, load) {
    if (this.#key === (key = `${generation} ${key}`)) return;
    this.#key = key;
    this.#pending?.abort();
    const { signal } = (this.#pending = new AbortController());
    const warnings = new Set();
    const element = this.#element;
    element.ariaBusy = "true";
    const content = await load((command, query) => ask(command, query, { signal, warnings })).catch(failure);
    if (signal.aborted) return;
    const focused = element.contains(document.activeElement) && document.activeElement;
    fill(element, [...warnings].map((text) => h("p", { class: "warning", role: "status" }, text)), content);
    if (focused) (focused.isConnected ? focused : element).focus({ preventScroll: true });
    element.ariaBusy = "false";
  }
}

const button = (changes, text) => h("a", { class: "button", ...linkTo(changes) }, text);

// waysOut offers to drop each part of the selection that is in force.
function waysOut() {
  const offers = [
    [allTime, "Show all time"],
    [without("kind", "type"), "Use the default type"],
    [without("focus", "ignore", "thread", "label", "function", "marker", "grep", "min-duration"), "Drop the filters"],
    [without("session", "name", "status"), "Show all sessions"],
  ];
  return offers.filter(([changes]) => Object.keys(changes).some(get)).map(([changes, text]) => button(changes, text));
}

// nothing says that the selection holds none of some things.
export const nothing = (things, advice, ...more) =>
  message(`No ${things} in this selection`, h("p", {}, advice), h("p", { class: "bar" }, more, waysOut()));

export const noSamples = () => nothing("samples", "Widen it, or choose another type. A profile counts in the range in which it begins.");

const titles = {
  400: "The selection has a mistake",
  401: "The server wants its token: reload, and give it as the password",
  404: "Nothing matches",
  422: "The selection is too broad: choose a type or a session",
  503: "The server is busy",
};

function failure(error) {
  const refused = error instanceof Refusal;
  const title = refused ? (titles[error.status] ?? "The server failed: see its log") : "No answer: is profstore serve still running?";
  return h(
    "div",
    { class: "message failure", role: "alert" },
    h("h2", {}, title),
    h("pre", {}, error.message),
    h("p", { class: "bar" }, h("button", { onclick: retry }, "Try again"), refused && error.status < 500 && waysOut()),
  );
}
