// Names are only ever read from and written to textContent, so they stay text.
(() => {
  const root = document.documentElement;
  const area = document.getElementById("frames");
  const status = document.getElementById("status");
  const create = (tag) => document.createElementNS(root.namespaceURI, tag);
  const margin = Number(root.dataset.margin);
  const searchWidth = 240;

  // Frames are in depth-first order, so a frame's callees follow it, up to its end.
  const frames = [];
  const path = [];
  for (const g of area.children) {
    const rect = g.querySelector("rect");
    const number = (attribute) => parseFloat(rect.getAttribute(attribute));
    const [name, detail] = g.querySelector("title").textContent.split("\n");
    const frame = { g, rect, name, detail, x: number("x"), y: number("y"), width: number("width"), index: frames.length };
    while (path.length && path.at(-1).y >= frame.y) path.pop();
    path.push(frame);
    for (const open of path) open.end = frames.length + 1;
    frames.push(frame);
    g.onclick = () => zoom(frame);
    g.onmouseenter = () => (status.textContent = `${detail}  ${name}`);
    g.onmouseleave = () => (status.textContent = resting);
  }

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

  let zoomed = frames[0];
  let resting = "";

  function shorten(name, room) {
    if (name.length > room) name = name.slice(name.lastIndexOf("/") + 1);
    if (name.length <= room) return name;
    const chars = [...(name.match(/\w+(?:\.func[\d.]+)?(?:-range\d+)*$/)?.[0] ?? name)];
    return chars.length > room ? chars.slice(0, room - 1).join("") + "…" : chars.join("");
  }

  function label(frame, x, pixels) {
    const room = Math.floor((pixels - 4) / root.dataset.char);
    frame.g.querySelector("text")?.remove();
    if (room < 4) return;
    const text = create("text");
    const y = frame.y + Number(frame.rect.getAttribute("height")) - 4;
    for (const [key, value] of Object.entries({ x: x + "%", y, dx: 3 })) text.setAttribute(key, value);
    text.textContent = shorten(frame.name, room);
    frame.g.append(text);
  }

  function zoom(target) {
    zoomed = target;
    const pixels = root.getBoundingClientRect().width - 2 * margin;
    area.setAttribute("width", pixels);
    box.setAttribute("x", margin + pixels - searchWidth);
    for (const frame of frames) {
      const above = frame.index < target.index && frame.end >= target.end;
      const within = frame.index >= target.index && frame.index < target.end;
      frame.g.classList.toggle("above", above);
      frame.g.classList.toggle("hidden", !above && !within);
      if (!above && !within) continue;
      const x = above ? 0 : (100 * (frame.x - target.x)) / target.width;
      const width = above ? 100 : (100 * frame.width) / target.width;
      frame.rect.setAttribute("x", x + "%");
      frame.rect.setAttribute("width", width + "%");
      label(frame, x, (pixels * width) / 100);
    }
  }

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
    let counted = 0; // a match within a match adds nothing
    for (const frame of frames) {
      if (frame.g.classList.toggle("match", frame.index > 0 && matches(frame.name)) && frame.index >= counted) {
        share += frame.width;
        counted = frame.end;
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
  window.onresize = () => zoom(zoomed);
  window.onkeydown = (event) => {
    if (event.key === "Escape") {
      input.value = "";
      input.blur();
      search();
      zoom(frames[0]);
    } else if (document.activeElement !== input && event.key === "/") {
      event.preventDefault();
      input.focus();
    }
  };
  root.setAttribute("width", "100%");
  search();
  window.onresize();
})();
