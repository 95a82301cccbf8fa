// The flame graph of the selection.
import { ofPackage } from "./colors.js";
import { onKeys } from "./dom.js";
import { choice, searchField } from "./fields.js";
import { Flame, mostNodes } from "./flame.js";
import * as format from "./format.js";
import { noSamples } from "./region.js";
import { query, stackParams } from "./url.js";

let flame;
const search = searchField();
search.addEventListener("keydown", onKeys({ Enter: () => flame?.nextMatch() }));

function describe(node, { unit, total }) {
  const part = (v) => `${format.value(v, unit)} (${format.percent(format.share(v, total))})`;
  return `total ${part(node.total)}, self ${part(node.self)}`;
}

export default {
  title: "Flame graph",
  controls: [search, choice("Roots", "invert", { "": "Outermost callers", true: "Innermost callees" })],
  query: () => query([...stackParams, "invert"], { min: 0, nodes: mostNodes }),
  update: () => flame?.update(),
  async load(ask, asked) {
    const tree = await ask("tree", asked);
    if (!tree.nodes.length && !tree.total) return noSamples();
    const ofAll = `${format.title(tree)}: ${format.summary(tree)}`;
    flame = new Flame(tree, { color: ofPackage, describe: (node) => (node.depth < 0 ? ofAll : describe(node, tree)) });
    return flame.element;
  },
};
