// The menu of exports.
import { warningOf } from "./api.js";
import { charted } from "./chart.js";
import { $, fill, h, onKeys } from "./dom.js";
import { needsToken, profilerLink } from "./profiler.js";
import { baseParams, get, query, stackParams } from "./url.js";

const menu = $("export");

// The default kind of a range is that of all time, and jsonl has a snapshot only if it is named.
function shownType(format) {
  if (!charted || get("type")) return {};
  return charted.averaged && format === "jsonl" ? { kind: charted.kind, type: charted.type } : get("since") || get("until") ? { kind: charted.kind } : {};
}

const path = (format, names) => `export/${format}?${query(names, shownType(format))}`;
const absolute = (relative) => new URL(relative, location.origin + location.pathname).href;
const item = (attributes, text, note) => h("a", attributes, text, h("span", { class: "quiet" }, note));

function draw() {
  const isDiff = get("view") === "diff" && baseParams.some(get);
  const merged = isDiff ? [...stackParams, ...baseParams, "normalize"] : stackParams;
  const of = isDiff ? " of the diff" : "";
  const problem = h("p", { class: "bad", role: "alert" });
  const warning = h("p", { id: "export-warning", class: "warning", role: "status" });
  // A browser shows no header of a download, so the page asks for that as well.
  const warn = (href) => warningOf(href).then((text) => fill(warning, text), () => {}); // the new tab shows any error
  const file = (href) => ({ href, target: "_blank", rel: "noopener", onclick: () => warn(href) });
  const opener = item({ id: "open-profiler", target: "_blank", rel: "noopener", ...profilerLink(absolute(path("firefox", stackParams)), (text) => fill(problem, text)) }, "Open in Firefox Profiler", "new tab");
  opener.addEventListener("click", () => warn(path("firefox", stackParams)));
  const url = absolute(path("pprof", merged)); // a query's quotes are escaped
  const command = h("input", { id: "export-command", readonly: "", value: `go tool pprof '${url}'`, onfocus: (event) => event.target.select() });
  needsToken().then((needs) => needs && (command.value = `curl -fsS -H "Authorization: Bearer $PROFSTORE_TOKEN" -o profile.pb.gz '${url}' && go tool pprof profile.pb.gz`));
  fill(
    $("export-menu"),
    opener,
    problem,
    item(file(path("svg", merged)), `Flame graph${of}`, ".svg"),
    item(file(path("pprof", merged)), `pprof${of}`, ".pb.gz"),
    item(file(path("folded", stackParams)), "Folded stacks", ".folded"),
    item(file(path("firefox", stackParams)), "Firefox Profiler file", ".json"),
    item(file(path("jsonl", stackParams)), "Timeline", ".jsonl"),
    get("session") && item(file(`export/bundle?${query(["session"])}`), "Whole sessions, for a colleague", "bundle"),
    warning,
    h("label", {}, "In a terminal", command),
  );
}

export const drawExports = () => menu.open && draw();

menu.addEventListener("toggle", drawExports);
menu.addEventListener("keydown", onKeys({
  Escape() {
    menu.open = false;
    menu.querySelector("summary").focus();
  },
}));
for (const event of ["pointerdown", "focusin"]) addEventListener(event, ({ target }) => (menu.open &&= menu.contains(target)));
