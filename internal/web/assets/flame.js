// A flame graph, roots at the top. The server sends the frames that are in sight at each zoom, and searches all.
import { fill, h, keys, svg, visible } from "./dom.js";
import { FlameGraph } from "./flame-graph.js";
import { functionLinks } from "./table.js";
import { get, go, linkTo, query, stackParams } from "./url.js";

const rowHeight = 19;

export class Flame {
  #area = svg("svg", { width: "100%", "aria-hidden": "true" });
  #scroller;
  #name = h("code", { id: "frame-name" });
  #figures = h("span", { id: "frame-figures" });
  #links = h("span", { class: "bar pushed" });
  #found = h("span", { id: "found", class: "found", role: "status" });
  #rough = h("span", { id: "rough", class: "quiet pushed" }, "A first look, from summaries. Zoom, search or ", h("a", linkTo({ exact: true }), "read every profile"), ".");
  #color;
  #graph;
  #frames = [];
  #selection; // that the frames are of
  #linked; // the frame that the links are for
  #searched; // what the frames were searched for
  #wantsMatch = false; // once the search has its answer

  constructor(color) {
    this.#color = color;
    this.#graph = new FlameGraph(this.#area, {
      width: () => this.#scroller.clientWidth,
      charWidth: 6.7,
      onZoom: (frame) => go({ zoom: frame.depth > 0 ? frame.id : "" }),
      onPoint: (frame, isChosen) => this.#describe(frame, isChosen),
    });
    this.#scroller = h("div", {
      id: "flame",
      tabindex: 0,
      role: "application",
      "aria-label": "Flame graph",
      "aria-describedby": "flame-keys",
      onpointermove: (event) => this.#graph.hover(event),
      onkeydown: (event) => this.#graph.press(event),
    }, this.#area);
    this.element = h(
      "div",
      { class: "flame steady" },
      h("div", { class: "bar details" }, h("span", { class: "frame", "aria-live": "polite" }, this.#name, " ", this.#figures), this.#links),
      this.#scroller,
      h("div", { class: "bar" }, keys("flame-keys", "Click or [Enter] zooms, [Esc] resets, arrows move, [n] finds the next match"), this.#found, this.#rough),
    );
    new ResizeObserver(() => this.element.isConnected && this.#graph.zoom()).observe(this.#scroller);
  }

  // show keeps the chosen frame, and the scrolling, if it can.
  show({ frames, found, is_rough }) {
    const { chosen, zoomed } = this.#graph;
    this.#frames = frames.map((frame) => {
      const rect = svg("rect", { y: frame.depth * rowHeight, height: rowHeight - 1 });
      const element = svg("g", { class: frame.matches ? "match" : frame.hides_match && "hides-match", style: { color: this.#color(frame) } }, rect);
      return { ...frame, name: visible(frame.name), stored: frame.name, element };
    });
    this.#area.setAttribute("height", (frames.reduce((most, f) => Math.max(most, f.depth), 0) + 1) * rowHeight);
    fill(this.#area, this.#frames.map((frame) => frame.element)).classList.toggle("searched", Boolean(found));
    fill(this.#found, found);
    this.#rough.hidden = !is_rough;
    const target = this.#find(get("zoom")) ?? this.#frames[0];
    const stays = this.#selection === (this.#selection = query(stackParams)) && target.id === zoomed?.id && this.element.isConnected;
    this.#graph.show(this.#frames, target, (stays && this.#find(chosen.id)) || target);
    const isNewSearch = this.#searched !== (this.#searched = get("search"));
    queueMicrotask(() => this.#reveal(isNewSearch, stays)); // once it is on the page
    return this.element;
  }

  #reveal(isNewSearch, stays) {
    if (this.#wantsMatch) return this.nextMatch();
    const widest = this.#frames.filter((f) => f.matches && f.depth >= this.#graph.zoomed.depth).sort((a, b) => b.width - a.width)[0];
    const frame = (isNewSearch && widest) || (!stays && this.#graph.zoomed);
    const { scrollTop, clientHeight } = this.#scroller;
    const y = frame && frame.depth * rowHeight;
    if (frame && (y < scrollTop || y + 3 * rowHeight > scrollTop + clientHeight)) this.#scroller.scrollTop = y - clientHeight / 3;
  }

  #find = (id) => this.#frames.find((frame) => frame.id === id);

  // update zooms in with the frames at hand, until the finer ones come.
  update() {
    const target = this.#find(get("zoom"));
    if (this.element.isConnected && target?.depth > this.#graph.zoomed.depth) this.#graph.show(this.#frames, target);
  }

  // nextMatch moves to the next frame that the search found, the widest first.
  nextMatch() {
    this.#wantsMatch = this.#searched !== get("search");
    if (!this.#wantsMatch) this.#graph.nextMatch();
    this.#scroller.focus();
  }

  #describe(frame, isChosen) {
    this.#name.parentElement.ariaLive = isChosen ? "polite" : "off";
    fill(this.#name, frame.name).title = frame.name;
    fill(this.#figures, frame.detail);
    const isZoomed = this.#graph.zoomed.depth > 0;
    if (this.#linked === (this.#linked = `${isChosen && frame.id} ${isZoomed}`)) return;
    if (this.#links.contains(document.activeElement)) this.#scroller.focus({ preventScroll: true });
    fill(
      this.#links,
      isChosen && frame.depth > 0 && functionLinks(frame.stored),
      isZoomed && h("button", { class: "link", onclick: () => go({ zoom: "" }) }, "Reset zoom"),
    );
  }
}
