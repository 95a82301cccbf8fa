// The list of sessions. Only the rows in sight exist, so its length does not matter.
import { $, clamp, fill, h, onKeys } from "./dom.js";
import { liveField } from "./fields.js";
import * as format from "./format.js";
import { allTime, get, go, onChange, pickedSessions, query, sessionFilters, without } from "./url.js";

const rowHeight = 58;
const list = $("sessions");
const rows = list.appendChild(h("div", { role: "presentation" }));

let all = []; // newest first
let shown = [];
let active = 0;

export const knownSessions = () => all;

// selectedSessions returns those that are picked, or all if none is.
export function selectedSessions() {
  const ids = new Set(pickedIDs());
  return ids.size ? all.filter((s) => ids.has(String(s.id))) : all;
}

const pickedIDs = () => pickedSessions().map((id) => (id === "last" ? String(all.reduce((most, s) => Math.max(most, s.id), 0)) : id));

// A session that closed with a failure counts as a crash too.
const stateOf = (s) => (s.is_crash ? "crashed" : s.status);

export const badge = (s) => h("span", { class: `badge ${stateOf(s)}` }, stateOf(s));

function pick(index, adding) {
  if (!shown[index]) return;
  const id = String(shown[(active = index)].id);
  const ids = pickedIDs();
  if (adding) go({ session: ids.includes(id) ? ids.filter((other) => other !== id) : [...ids, id] });
  else go({ ...allTime, ...without("zoom", "request", "limit", "signature"), session: id });
}

function row(s, index, picked) {
  const { version, ...others } = s.labels ?? {};
  const labels = format.labels(version ? { version, ...others } : others); // the most telling one first
  const notes = s.notes ?? [];
  return h(
    "div",
    {
      id: `session-${s.id}`,
      role: "option",
      class: `session ${s.status} ${index === active ? "active" : ""}`,
      "aria-selected": String(picked),
      "aria-posinset": index + 1,
      "aria-setsize": shown.length,
      title: [`${s.name} ${labels}`, s.ending, ...notes.map((note) => note.meaning)].filter(Boolean).join("\n"),
      style: { top: `${index * rowHeight}px`, height: `${rowHeight}px` },
      onclick: (event) => pick(index, event.ctrlKey || event.metaKey || event.shiftKey),
    },
    h("div", {}, h("b", {}, s.name), " ", h("span", { class: "quiet" }, `#${s.id}`), " ", stateOf(s) !== "closed" && badge(s)),
    h("div", { class: "quiet" }, [format.time(s.start), s.length].join(" · ")),
    h("div", { class: "quiet" }, notes.map((note) => [h("em", {}, note.text), " · "]), labels || "no labels"),
  );
}

export function drawSessions() {
  const first = Math.max(Math.floor(list.scrollTop / rowHeight) - 2, 0);
  const end = Math.min(first + Math.ceil(list.clientHeight / rowHeight) + 5, shown.length);
  const indices = new Set(Array.from({ length: Math.max(end - first, 0) }, (_, i) => first + i));
  if (shown[active]) indices.add(active); // a screen reader needs it, in sight or not
  const picked = new Set(pickedIDs());
  fill(rows, [...indices].map((i) => row(shown[i], i, picked.has(String(shown[i].id)))));
  list.setAttribute("aria-activedescendant", shown[active] ? `session-${shown[active].id}` : "");
}

function moveTo(index) {
  active = clamp(index, 0, shown.length - 1);
  list.scrollTop = clamp(list.scrollTop, (active + 1) * rowHeight - list.clientHeight, active * rowHeight);
  drawSessions();
}

let found;

// find keeps the rows that are in sight where they are, unless it is to show the picked one.
function find({ inPlace = false } = {}) {
  const topRow = Math.floor(list.scrollTop / rowHeight);
  const [topID, activeID] = [shown[topRow]?.id, shown[active]?.id];
  const words = (found = get("find")).toLowerCase().split(/\s+/).filter(Boolean);
  const holds = (text) => words.every((word) => text.includes(word));
  shown = words.length ? all.filter((s) => holds(`#${s.id} ${s.name} ${s.status} ${s.ending ?? ""} ${format.labels(s.labels)}`.toLowerCase())) : all;
  const crashed = shown.filter((s) => s.is_crash).length;
  fill(
    $("session-count"),
    shown.length ? format.count(shown.length, "session") : "No session matches. Clear a filter.",
    crashed > 0 && [", ", h("span", { class: "bad" }, `${format.number(crashed)} crashed`)],
  );
  rows.style.height = `${shown.length * rowHeight}px`;
  const picked = pickedIDs();
  if (!inPlace) return moveTo(shown.findIndex((s) => picked.includes(String(s.id))));
  const rowOf = (id, otherwise) => (shown.some((s) => s.id === id) ? shown.findIndex((s) => s.id === id) : otherwise);
  if (list.scrollTop > 0 || list.matches(":hover")) list.scrollTop += (rowOf(topID, topRow) - topRow) * rowHeight;
  active = rowOf(activeID, 0);
  drawSessions();
}

let listed;

export function setSessions(sessions) {
  all = sessions;
  find({ inPlace: listed === (listed = query(sessionFilters)) });
}

export function failSessions(error) {
  setSessions([]);
  fill($("session-count"), h("span", { class: "bad" }, `No list: ${error.message}`));
}

const page = () => Math.max(Math.floor(list.clientHeight / rowHeight), 1);

list.addEventListener("keydown", onKeys({
  ArrowDown: () => moveTo(active + 1),
  ArrowUp: () => moveTo(active - 1),
  PageDown: () => moveTo(active + page()),
  PageUp: () => moveTo(active - page()),
  Home: () => moveTo(0),
  End: () => moveTo(Infinity),
  Enter: () => pick(active, false),
  " ": () => pick(active, true),
  Escape: () => go(without("session")),
}));
list.addEventListener("scroll", drawSessions);
new ResizeObserver(drawSessions).observe(list);
liveField($("find"), "find");
onChange(() => found !== get("find") && find());
