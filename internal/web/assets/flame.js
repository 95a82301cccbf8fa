// A flame graph, roots at the top. Its canvas holds only the rows in sight.
import * as colors from "./colors.js";
import { fill, h, keys, onKeys, visible } from "./dom.js";
import { searcher } from "./fields.js";
import { count, percent, withoutFolders } from "./format.js";
import { contains, layOut, markMatches } from "./frames.js";
import { functionLinks } from "./table.js";
import { get, go } from "./url.js";

// mostNodes is how many of the largest calls are asked for.
export const mostNodes = 30000;

const rowHeight = 19;
const narrowest = 0.4; // pixels

function label(name, room) {
  if (name.length > room) name = withoutFolders(name);
  if (name.length > room) name = name.match(/(?<=\.|::)\w+(?:\.func[\d.]+)?(?:-range\d+)*$/)?.[0] ?? name;
  const characters = [...visible(name.slice(0, 2 * room))];
  return characters.length > room ? `${characters.slice(0, room - 1).join("")}…` : characters.join("");
}

const widestFirst = (frames) => frames.filter((f) => f.width > 0).sort((a, b) => b.width - a.width);

export class Flame {
  #canvas = h("canvas");
  #extent = h("div", {}, this.#canvas);
  #scroller;
  #name = h("code", { id: "frame-name" });
  #figures = h("span", { id: "frame-figures" });
  #links = h("span", { class: "bar pushed" });
  #found = h("span", { id: "found", class: "found", role: "status" });
  #frames;
  #look; // {color, describe}, each of a node
  #zoomed;
  #chosen; // by a click or the keys
  #hovered;
  #searched;
  #toReveal; // by scrolling, at the next draw

  constructor(tree, look) {
    this.#frames = layOut(tree);
    this.#look = look;
    const neighbour = (step) => () => {
      const { index, depth } = this.#chosen;
      const row = this.#frames.filter((f) => f.depth === depth && f.width > 0 && contains(this.#zoomed, f));
      this.#choose(step > 0 ? row.find((f) => f.index > index) : row.findLast((f) => f.index < index));
    };
    this.#scroller = h("div", {
      id: "flame",
      tabindex: 0,
      role: "application",
      "aria-label": "Flame graph",
      "aria-describedby": "flame-keys",
      onscroll: () => this.#draw(),
      onfocus: () => this.#draw(),
      onblur: () => this.#draw(),
      onpointermove: (event) => this.#hover(this.#frameAt(event)),
      onpointerleave: () => this.#hover(undefined),
      onclick: (event) => this.#zoom(this.#frameAt(event)),
      onkeydown: onKeys({
        ArrowUp: () => this.#choose(this.#chosen.parent),
        ArrowDown: () => this.#choose(this.#chosen.children.find((f) => contains(f, this.#zoomed) || contains(this.#zoomed, f))),
        ArrowLeft: neighbour(-1),
        ArrowRight: neighbour(1),
        Enter: () => this.#zoom(this.#chosen),
        Escape: () => this.#zoom(this.#frames[0]),
        n: () => this.nextMatch(),
      }),
    }, this.#extent);
    this.element = h(
      "div",
      { class: "flame" },
      h("div", { class: "bar details" }, h("span", { class: "frame", "aria-live": "polite" }, this.#name, " ", this.#figures), this.#links),
      this.#scroller,
      h("div", { class: "bar" },
        keys("flame-keys", "Click or [Enter] zooms, [Esc] resets, arrows move, [n] finds the next match"),
        this.#found,
        tree.nodes.length >= mostNodes && h("span", { class: "keys pushed" }, `The largest ${count(mostNodes, "call")}; Focus shows finer ones`)),
    );
    new ResizeObserver(() => this.#draw()).observe(this.#scroller);
    colors.darkness.onchange = () => this.#draw(); // the one graph on the page takes it over
    this.update();
  }

  // update follows the URL's zoom and search.
  update() {
    const id = parseInt(get("zoom"), 36);
    const zoomed = this.#frames.find((f) => f.id === id && f.width > 0) ?? this.#frames[0];
    if (zoomed !== this.#zoomed) this.#zoomed = this.#chosen = this.#toReveal = zoomed;
    if (get("search") !== this.#searched) this.#search();
    this.#describe();
  }

  #search() {
    this.#searched = get("search");
    const matches = markMatches(this.#frames, searcher());
    const share = matches.reduce((sum, f) => sum + Number(f.node.total), 0) / Number(this.#frames[0].node.total || 1);
    const bound = this.#frames.length > mostNodes ? "at least " : "";
    fill(this.#found, this.#searched !== "" && (matches.length ? `Matches: ${bound}${percent(share)}` : "No frame matches"));
    this.#toReveal = widestFirst(matches).find((f) => contains(this.#zoomed, f)) ?? this.#zoomed;
  }

  // nextMatch moves to the next frame that the search found, the widest first.
  nextMatch() {
    const matches = widestFirst(this.#frames.filter((f) => f.matches));
    const next = matches[(matches.indexOf(this.#chosen) + 1) % matches.length];
    if (next && !contains(this.#zoomed, next) && !contains(next, this.#zoomed)) this.#zoom(this.#frames[0]);
    this.#choose(next);
    this.#scroller.focus();
  }

  #zoom(frame) {
    if (!frame) return;
    go({ zoom: frame.parent ? frame.id.toString(36) : "" });
    this.#choose(frame);
  }

  #choose(frame) {
    if (!frame) return;
    [this.#chosen, this.#hovered, this.#toReveal] = [frame, undefined, frame];
    this.#describe();
  }

  #hover(frame) {
    if (frame === this.#hovered) return;
    this.#hovered = frame;
    this.#scroller.style.cursor = frame ? "pointer" : "";
    this.#describe();
  }

  #describe() {
    const frame = this.#hovered ?? this.#chosen;
    this.#name.parentElement.ariaLive = this.#hovered ? "off" : "polite";
    fill(this.#name, frame.node.name).title = frame.node.name;
    fill(this.#figures, this.#look.describe(frame.node));
    if (!this.#links.contains(document.activeElement)) {
      fill(
        this.#links,
        frame === this.#chosen && frame.parent && functionLinks(frame.node.name),
        this.#zoomed.parent && h("button", { class: "link", onclick: () => (this.#scroller.focus(), this.#zoom(this.#frames[0])) }, "Reset zoom"),
      );
    }
    this.#draw();
  }

  #frameAt(event) {
    const { left, top, width } = this.#extent.getBoundingClientRect();
    const depth = Math.floor((event.clientY - top) / rowHeight);
    const x = this.#zoomed.x + ((event.clientX - left) / width) * this.#zoomed.width;
    let frame = event.clientX - left < width ? this.#frames[0] : undefined; // and not on the scroll bar
    while (frame && frame.depth < depth) frame = frame.children.find((f) => x >= f.x && x < f.x + f.width);
    return frame;
  }

  // inSight returns the frames that are wide enough to draw.
  #inSight(scale) {
    const frames = [];
    for (let frame = this.#zoomed.parent; frame; frame = frame.parent) frames.push(frame);
    for (let i = this.#zoomed.index; i < this.#zoomed.end; ) {
      const frame = this.#frames[i];
      const isWide = frame.width * scale >= narrowest;
      if (isWide) frames.push(frame);
      i = isWide ? i + 1 : frame.end;
    }
    return frames;
  }

  #draw() {
    const scroller = this.#scroller;
    const { clientWidth: width, clientHeight: height } = scroller;
    if (!width) return;
    const zoomed = this.#zoomed;
    const scale = width / zoomed.width;
    const frames = this.#inSight(scale);
    const rows = frames.reduce((most, f) => Math.max(most, f.depth), this.#chosen.depth) + 1;
    this.#extent.style.height = `${Math.max(rows * rowHeight, height)}px`;
    if (this.#toReveal) {
      const y = this.#toReveal.depth * rowHeight;
      if (y < scroller.scrollTop || y + 3 * rowHeight > scroller.scrollTop + height) scroller.scrollTop = y - height / 3;
      this.#toReveal = undefined;
    }

    Object.assign(this.#canvas, { width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio) });
    Object.assign(this.#canvas.style, { width: `${width}px`, height: `${height}px` });
    const pen = this.#canvas.getContext("2d");
    const { color, fontFamily } = getComputedStyle(scroller);
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `11px ${fontFamily}`;
    const characterWidth = pen.measureText("m").width;
    const boxOf = (frame) => {
      const isAbove = frame.depth < zoomed.depth;
      const wide = isAbove ? width : frame.width * scale;
      return [isAbove ? 0 : (frame.x - zoomed.x) * scale, frame.depth * rowHeight - scroller.scrollTop, wide > 3 ? wide - 1 : wide, rowHeight - 1];
    };
    for (const frame of frames) {
      const [x, y, wide, tall] = boxOf(frame);
      if (y + tall < 0 || y > height) continue;
      const recedes = this.#searched || !frame.parent || frame.depth < zoomed.depth;
      pen.fillStyle = frame.matches ? colors.match() : recedes ? colors.plain() : this.#look.color(frame.node);
      pen.fillRect(x, y, wide, tall);
      const room = Math.floor((wide - 6) / characterWidth);
      pen.fillStyle = color;
      if (room >= 4) pen.fillText(label(frame.node.name, room), x + 4, y + 13, wide - 6);
    }
    pen.strokeStyle = color;
    const outlined = [[this.#hovered, 1], [(this.#chosen.parent || document.activeElement === scroller) && this.#chosen, 2]];
    for (const [frame, thickness] of outlined.filter(([frame]) => frame)) {
      const [x, y, wide, tall] = boxOf(frame);
      pen.lineWidth = thickness;
      pen.strokeRect(x + thickness / 2, y + thickness / 2, Math.max(wide - thickness, 1), tall - thickness);
    }
  }
}
