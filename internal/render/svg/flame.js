// Names are only ever read from and written to textContent, so they stay text.
(() => {
  const root = document.documentElement;
  const area = document.getElementById("frames");
  const status = document.getElementById("status");
  const create = (tag) => document.createElementNS(root.namespaceURI, tag);
  const margin = Number(root.dataset.margin);
  const searchWidth = 240;

  const frames = [...area.children].map((element) => {
    const number = (attribute) => parseFloat(element.querySelector("rect").getAttribute(attribute));
    const [name, detail] = element.querySelector("title").textContent.split("\n");
    return { element, name, detail, depth: number("y") / root.dataset.row, x: number("x"), width: number("width") };
  });

  const shares = [...document.getElementById("shares").textContent.matchAll(/^(\S+) (.*)$/gm)].map(([, share, name]) => ({
    share: Number(share),
    name,
  }));

  const box = create("foreignObject");
  const input = document.createElementNS("http://www.w3.org/1999/xhtml", "input");
  input.placeholder = "Search (/)";
  input.setAttribute("aria-label", "Search functions, by text or regular expression");
  for (const [key, value] of Object.entries({ y: 5, width: searchWidth, height: 26 })) box.setAttribute(key, value);
  box.append(input);
  root.append(box);

  let resting = "";

  // The picture has flame-graph.js before this script.
  const graph = new FlameGraph(area, {
    width: () => area.width.baseVal.value,
    charWidth: Number(root.dataset.char),
    onZoom: (frame) => graph.zoom(frame),
    onPoint: (frame, isChosen) => (status.textContent = isChosen && frame === graph.zoomed ? resting : `${frame.detail}  ${frame.name}`),
  });

  area.addEventListener("mouseenter", (event) => graph.hover(event), true);

  // What is typed matches as it stands, as "(*T).f" must, and as a pattern if it is one.
  function matcher(typed) {
    let pattern;
    try {
      pattern = new RegExp(typed, "i");
    } catch {}
    return (name) => typed !== "" && (name.includes(typed) || Boolean(pattern?.test(name)));
  }

  function search() {
    const matches = matcher(input.value);
    let share = 0;
    let outer = Infinity; // the depth of a match, within which another adds nothing
    for (const frame of frames) {
      if (frame.depth <= outer) outer = Infinity;
      if (frame.element.classList.toggle("match", frame.depth > 0 && matches(frame.name)) && outer === Infinity) {
        share += frame.width;
        outer = frame.depth;
      }
    }
    const found = shares.filter((f) => matches(f.name));
    const least = found.reduce((most, f) => Math.max(most, f.share), root.dataset.diff === "true" ? 0 : share);
    if (input.value === "") resting = status.dataset.hint;
    else if (found.length === 0) resting = "No function of the selection matches.";
    else if (found.length === 1) resting = `${found[0].share.toFixed(1)}% in ${found[0].name}`;
    else resting = `At least ${least.toFixed(1)}% in ${found.length} functions`;
    status.textContent = resting;
  }

  input.oninput = search;
  window.onresize = () => {
    const pixels = root.getBoundingClientRect().width - 2 * margin;
    area.setAttribute("width", pixels);
    box.setAttribute("x", margin + pixels - searchWidth);
    graph.zoom();
  };
  window.onkeydown = (event) => {
    if (event.key === "Escape") {
      input.value = "";
      input.blur();
      search();
    } else if (document.activeElement !== input && event.key === "/") {
      event.preventDefault();
      input.focus();
    }
    if (document.activeElement !== input) graph.press(event);
  };
  root.setAttribute("width", "100%");
  window.onresize();
  graph.show(frames);
  search();
})();
