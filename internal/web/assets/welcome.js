// What an empty store shows.
import { $, fill, h } from "./dom.js";

const shellQuote = (text) => (/^[\w/.:@%+=-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

export function showWelcome(info) {
  const store = `--store ${shellQuote(info.store)}`;
  const ways = {
    "See a crash and its postmortem": `profstore demo ${store}`,
    "Import profiles that you have": `profstore import ${store} cpu.pb.gz`,
    "Scrape a Go program": `profstore record ${store} http://localhost:6060`,
    "Point a Pyroscope SDK or Grafana Alloy at": location.origin,
  };
  fill($("store-path"), info.store);
  fill($("ways-in"), Object.entries(ways).map(([way, command]) => [h("dt", {}, way), h("dd", {}, h("code", {}, command))]));
  $("welcome").hidden = info.sessions > 0;
  document.body.classList.toggle("empty", info.sessions === 0);
}
