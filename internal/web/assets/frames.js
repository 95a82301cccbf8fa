// Lays out the nodes of a call tree as the frames of a flame graph.

export function hash(text, seed = 0x811c9dc5) {
  for (let i = 0; i < text.length; i++) seed = Math.imul(seed ^ text.charCodeAt(i), 0x01000193);
  return seed >>> 0;
}

// layOut returns the frames in depth-first order, a root first. A frame's callees are those
// up to its end, and its id, a hash of its path, names it in the URL. A diff's frame is as wide as
// its two sides together, so that what has vanished is seen as well as what is new.
export function layOut({ total, base, nodes }) {
  const frames = [{ name: "all", depth: -1, total, base }, ...nodes].map((node, index) => ({
    node,
    index,
    depth: node.depth + 1,
    end: index + 1,
    width: 0,
    children: [],
  }));
  const path = [];
  for (const frame of frames) {
    frame.parent = path[frame.depth - 1];
    frame.id = frame.parent ? hash(`${frame.node.name}\n`, frame.parent.id) : 1;
    path[frame.depth] = frame;
  }
  // Negative values have no width, so a frame is widened where its callees would not fit.
  const positive = (v) => Math.max(Number(v ?? 0), 0);
  for (const frame of frames.toReversed()) {
    frame.width = Math.max(frame.width, positive(frame.node.total) + positive(frame.node.base));
    if (!frame.parent) continue;
    frame.parent.width += frame.width;
    frame.parent.end = Math.max(frame.parent.end, frame.end);
  }
  for (const frame of frames) {
    const before = frame.parent?.children.at(-1);
    frame.x = before ? before.x + before.width : (frame.parent?.x ?? 0);
    if (frame.width > 0) frame.parent?.children.push(frame);
  }
  frames[0].width ||= 1;
  return frames;
}

export const contains = (outer, inner) => inner.index >= outer.index && inner.index < outer.end;

// markMatches notes which frames pass a test, and returns the outermost of those.
export function markMatches(frames, test) {
  const outermost = [];
  const verdicts = new Map();
  for (const frame of frames) {
    const { name } = frame.node;
    if (!verdicts.has(name)) verdicts.set(name, Boolean(test?.(name)));
    frame.matches = frame.index > 0 && verdicts.get(name);
    if (frame.matches && frame.index >= (outermost.at(-1)?.end ?? 0)) outermost.push(frame);
  }
  return outermost;
}
