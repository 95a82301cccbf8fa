// A Region is a part of the page that shows an answer, or why there is none.
import { askPage, Refusal } from "./api.js";
import { h, message } from "./dom.js";
import { Feed } from "./feed.js";
import { localise } from "./format.js";
import { watchReader } from "./live.js";
import { allTime, baseParams, get, linkTo, without } from "./url.js";

export const retry = () => dispatchEvent(new Event("refresh"));

export class Region {
  #element;
  #feed = new Feed(askPage);
  #isBeingRead;
  #view;
  #looks;
  #shown;
  held; // a newer outcome, which waits for the reader

  constructor(element) {
    this.#element = element;
    this.#isBeingRead = watchReader(element);
  }

  // show fills the region with what a view draws of the answer at its path, unless it already has.
  // The old content stays meanwhile. A view with no path draws without an answer.
  async show(view) {
    const [path, looks] = [view.path(), view.looks?.()];
    const sameQuestion = view === this.#view && path === this.#feed.path;
    if (sameQuestion && looks === this.#looks) return;
    [this.#view, this.#looks] = [view, looks];
    if (!path) {
      this.#feed.forget();
      this.#draw({ reply: { warnings: [] } });
    } else if (!sameQuestion) {
      this.#element.ariaBusy = "true";
      this.held = undefined;
      this.#draw(await this.#feed.ask(path));
    } else if (this.#element.ariaBusy === "false") this.#draw(this.#shown);
  }

  // forget makes the region ask again.
  forget() {
    this.#view = undefined;
  }

  // renew shows what has changed in the store, unless that would disturb a reader. What is on show stays
  // while the server is away or busy.
  async renew({ anyway = false } = {}) {
    if (this.held && !anyway && this.#isBeingRead()) return;
    const view = this.#view;
    const outcome = await this.#feed.renew();
    if (outcome?.reply || outcome?.error.status < 500) this.held = outcome;
    if (view !== this.#view || (!anyway && this.#isBeingRead())) return;
    const opened = [...this.#element.querySelectorAll("details[open] > summary")].map((summary) => summary.textContent);
    this.#draw(this.held);
    for (const summary of this.#element.querySelectorAll("summary")) summary.parentElement.open ||= opened.includes(summary.textContent);
  }

  #draw(outcome) {
    if (!outcome) return;
    [this.#shown, this.held] = [outcome, undefined];
    const element = this.#element;
    const { scrollTop } = element;
    const focused = element.contains(document.activeElement) && document.activeElement;
    const { reply, error } = outcome;
    const warnings = this.#view.isQuiet ? [] : (reply?.warnings ?? []);
    const content = error ? (this.#view.fail ?? failure)(error) : this.#view.draw(reply.answer, warnings);
    place(element, [warnings.map((text) => h("p", { class: "warning", role: "status" }, localise(text))), content].flat(Infinity).filter(Boolean));
    if (focused) (focused.isConnected ? focused : (document.getElementById(focused.id) ?? element)).focus({ preventScroll: true });
    element.scrollTop = scrollTop;
    element.ariaBusy = "false";
  }
}

// place is fill, but leaves alone the children that stay, with their focus and their scrolling.
function place(element, children) {
  for (const child of [...element.children]) if (!children.includes(child)) child.remove();
  children.forEach((child, i) => element.children[i] === child || element.insertBefore(child, element.children[i] ?? null));
}

const button = (changes, text) => h("a", { class: "button", ...linkTo(changes) }, text);

// waysOut offers to drop each part of the selection that is in force.
function waysOut() {
  const offers = [
    [allTime, "Show all time"],
    [without("kind", "type"), "Use the default type"],
    [without("focus", "ignore", "thread", "label", "base-label", "function", "marker", "grep", "min-duration", "max-duration", "route", "failed"), "Drop the filters"],
    [get("view") === "diff" ? without(baseParams) : {}, "Choose another base"],
    [without("session", "name", "status", "signature", "request"), "Show all sessions"],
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
  410: "No longer in the store",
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
    h("pre", {}, localise(error.message)),
    h("p", { class: "bar" }, error.status !== 410 && h("button", { onclick: retry }, "Try again"), refused && error.status < 500 && waysOut()),
  );
}
