// The menu of exports.
import { $, fill, h, onKeys } from "./dom.js";
import { profilerLink } from "./profiler.js";
import { baseParams, get, query, stackParams } from "./url.js";

const menu = $("export");
const timelineParams = stackParams.filter((name) => name !== "focus" && name !== "ignore");

const path = (format, names) => `export/${format}?${query(names)}`;
const absolute = (relative) => new URL(relative, location.origin + location.pathname).href;
const item = (attributes, text, note) => h("a", attributes, text, h("span", { class: "quiet" }, note));

function draw() {
  const isDiff = get("view") === "diff" && baseParams.some(get);
  const merged = isDiff ? [...stackParams, ...baseParams, "normalize"] : stackParams;
  const of = isDiff ? " of the diff" : "";
  const newTab = { target: "_blank", rel: "noopener" };
  const problem = h("p", { class: "bad", role: "alert" });
  fill(
    $("export-menu"),
    item({ id: "open-profiler", ...newTab, ...profilerLink(absolute(path("firefox", timelineParams)), (text) => fill(problem, text)) }, "Open in Firefox Profiler", "new tab"),
    problem,
    item({ href: path("svg", merged), ...newTab }, `Flame graph${of}`, ".svg"),
    item({ href: path("pprof", merged), ...newTab }, `pprof${of}`, ".pb.gz"),
    item({ href: path("folded", stackParams), ...newTab }, "Folded stacks", ".folded"),
    item({ href: path("firefox", timelineParams), ...newTab }, "Firefox Profiler file", ".json"),
    item({ href: path("jsonl", timelineParams), ...newTab }, "Timeline", ".jsonl"),
    h("label", {}, "In a terminal", h("input", {
      readonly: "",
      value: `go tool pprof '${absolute(path("pprof", merged))}'`, // a query's quotes are escaped
      onfocus: (event) => event.target.select(),
    })),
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
