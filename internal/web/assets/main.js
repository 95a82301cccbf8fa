// Draws the page from the URL, whenever that changes.
import { askPage } from "./api.js";
import { chartRegion, placeRanges, showChart } from "./chart.js";
import { $, fill, h } from "./dom.js";
import { drawExports } from "./export.js";
import { Feed } from "./feed.js";
import * as format from "./format.js";
import { follow } from "./live.js";
import { Region } from "./region.js";
import { drawSessions, failSessions, selectedSessions, setSessions } from "./sessions.js";
import { drawToolbar, setContents, setNames } from "./toolbar.js";
import { get, linkTo, onChange, pickedSessions, query, sessionFilters, sessionParams } from "./url.js";
import changes from "./view-changes.js";
import crashes from "./view-crashes.js";
import diff from "./view-diff.js";
import explain from "./view-explain.js";
import flame from "./view-flame.js";
import markers from "./view-markers.js";
import postmortem from "./view-postmortem.js";
import requests from "./view-requests.js";
import timeline from "./view-timeline.js";
import top from "./view-top.js";
import { showWelcome } from "./welcome.js";

// A view has a title, controls, the path of its answer, and a way to draw that. It may have looks, which
// are redrawn from the same answer, and an update for what must follow the URL before any answer.
const views = new Map(Object.entries({ "": flame, top, timeline, requests, markers, diff, changes, crashes, postmortem }));
const region = new Region($("view"));
const crashCount = h("span", { class: "badge crashed" });
const tabs = new Map([...views].map(([name, view]) => [view, h("a", linkTo({ view: name, request: "", limit: "" }), view.title, view === crashes && crashCount)]));
fill($("tabs"), [...tabs.values()]);

const list = new Feed(askPage);
const contents = new Feed(askPage);

function showList(outcome) {
  if (outcome?.error) failSessions(outcome.error);
  else if (outcome) setSessions(outcome.reply.answer);
  countCrashes();
  showView();
}

// If this fails, so as a rule does the view, which says why.
function showStore(outcome) {
  const info = outcome?.reply?.answer;
  if (!info) return;
  fill($("size"), info.size).title = info.store;
  setNames(info.names);
  setContents(info);
  showWelcome(info);
}

function countCrashes() {
  const crashed = selectedSessions().filter((s) => s.is_crash).length;
  fill(crashCount, crashed > 0 && format.number(crashed));
}

let shownView;

function showView() {
  const chosen = views.get(get("view")) ?? flame;
  const view = chosen === requests && get("request") ? explain : chosen;
  if (view !== shownView) {
    if ($("view").contains(document.activeElement) || $("view-controls").contains(document.activeElement)) $("view").focus();
    fill($("view-controls"), (shownView = view).controls);
    fill($("view")).ariaLabel = view.title;
    for (const [other, tab] of tabs) tab.ariaCurrent = other === chosen ? "page" : null;
  }
  const sessions = pickedSessions().map((id) => `#${id}`).join(" ");
  document.title = [view.title, get("name"), sessions, "profstore"].filter(Boolean).join(" · ");
  view.update?.();
  return region.show(view);
}

function render() {
  const [listPath, contentsPath] = [`sessions?${query(sessionFilters)}`, `contents?${query(sessionParams)}`];
  if (list.path !== listPath) list.ask(listPath).then(showList);
  if (contents.path !== contentsPath) contents.ask(contentsPath).then(showStore);
  countCrashes();
  showView().then(renewList); // or the list could be older than the view beside it
  showChart();
  drawSessions();
  drawToolbar();
  drawExports();
  $("fresh").hidden = true;
}

const statuses = () => selectedSessions().map((s) => `${s.id} ${s.status}`).join();

async function renewList() {
  const before = statuses();
  const outcome = await list.renew();
  if (outcome) $("away").hidden = Boolean(outcome.reply);
  if (!outcome?.reply) return;
  showList(outcome);
  // A postmortem of a session that has since ended is no longer true.
  if (shownView === postmortem && pickedSessions().length > 0 && statuses() !== before) await region.renew({ anyway: true });
}

async function renew() {
  await region.renew();
  await renewList();
  await chartRegion.renew();
  placeRanges();
  showStore(await contents.renew());
  $("fresh").hidden = !region.held;
}

function refresh() {
  for (const asker of [list, contents, region, chartRegion]) asker.forget();
  render();
}

onChange(render);
addEventListener("refresh", refresh);
for (const id of ["refresh", "look-again"]) $(id).addEventListener("click", refresh);
$("fresh").addEventListener("click", async () => {
  $("view").focus({ preventScroll: true });
  $("fresh").hidden = true;
  await region.renew({ anyway: true });
});
addEventListener("keydown", (event) => {
  const search = $("view-controls").querySelector("[type=search]");
  if (event.key !== "/" || !search || event.target.matches("input, select")) return;
  event.preventDefault();
  search.select();
  search.focus();
});
render();
follow(renew);
