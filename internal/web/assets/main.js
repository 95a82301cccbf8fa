// Draws the page from the URL, whenever that changes.
import { ask } from "./api.js";
import { showChart } from "./chart.js";
import { $, fill, h } from "./dom.js";
import { drawExports } from "./export.js";
import * as format from "./format.js";
import { forgetAnswers, Region } from "./region.js";
import { drawSessions, failSessions, selectedSessions, setSessions } from "./sessions.js";
import { drawToolbar, setContents, setNames } from "./toolbar.js";
import { get, linkTo, onChange, pickedSessions, query, sessionFilters, sessionParams } from "./url.js";
import changes from "./view-changes.js";
import diff from "./view-diff.js";
import flame from "./view-flame.js";
import markers from "./view-markers.js";
import postmortem from "./view-postmortem.js";
import top from "./view-top.js";
import { showWelcome } from "./welcome.js";

// A view has a title, controls, the query that it depends on, a way to load the answer to
// that, and perhaps an update for the changes of the URL that need no new answer.
const views = new Map(Object.entries({ "": flame, top, diff, changes, markers, postmortem }));
const region = new Region($("view"));
const crashCount = h("span", { class: "badge crashed" });
const tabs = new Map([...views].map(([name, view]) => [view, h("a", linkTo({ view: name }), view.title, view === postmortem && crashCount)]));
fill($("tabs"), [...tabs.values()]);

// latest keeps the last question of each purpose.
const latest = new Map();

// follow shows the answer to a question, unless that is the same as last time. If it fails,
// so as a rule does the view's, which says why.
function follow(purpose, command, asked, show, showFailure = () => {}) {
  if (latest.get(purpose)?.asked !== asked) {
    const entry = { asked };
    const ifLatest = (act) => (outcome) => latest.get(purpose) === entry && act(outcome);
    entry.done = ask(command, asked).then(ifLatest(show), ifLatest(showFailure));
    latest.set(purpose, entry);
  }
  return latest.get(purpose).done;
}

function showStore(info) {
  fill($("size"), `${format.value(info.bytes, "bytes")} of ${format.value(info.max_bytes, "bytes")}`).title = info.store;
  setNames(info.names);
  showWelcome(info);
}

function countCrashes() {
  const crashes = selectedSessions().filter((s) => s.status === "crashed").length;
  fill(crashCount, crashes > 0 && `${format.number(crashes)} crashed`);
}

let shownView;

function showView(listed) {
  const view = views.get(get("view")) ?? flame;
  if (view !== shownView) {
    if ($("view").contains(document.activeElement)) $("view").focus();
    fill($("view-controls"), (shownView = view).controls);
    fill($("view")).ariaLabel = view.title;
    for (const [other, tab] of tabs) tab.ariaCurrent = other === view ? "page" : null;
  }
  const sessions = pickedSessions().map((id) => `#${id}`).join(" ");
  document.title = [view.title, get("name"), sessions, "profstore"].filter(Boolean).join(" · ");
  const asked = view.query();
  view.update?.();
  region.show(`${view.title} ${asked}`, (ask) => view.load(ask, asked, listed));
}

function render() {
  const listed = follow("list", "sessions", query(sessionFilters), setSessions, failSessions);
  follow("store", "info", "", showStore);
  follow("contents", "info", query(sessionParams), setContents);
  listed.then(countCrashes);
  showView(listed);
  showChart(listed);
  drawSessions();
  drawToolbar();
  drawExports();
}

function refresh() {
  latest.clear();
  forgetAnswers();
  render();
}

onChange(render);
addEventListener("refresh", refresh);
for (const id of ["refresh", "look-again"]) $(id).addEventListener("click", refresh);
addEventListener("keydown", (event) => {
  const search = $("view-controls").querySelector("[type=search]");
  if (event.key !== "/" || !search || event.target.matches("input, select")) return;
  event.preventDefault();
  search.select();
  search.focus();
});
render();
