// The flame graph of the selection.
import { ofPackage } from "./colors.js";
import { onKeys } from "./dom.js";
import { choice, searchField } from "./fields.js";
import { Flame } from "./flame.js";
import { noSamples } from "./region.js";
import { query, stackParams } from "./url.js";

const flame = new Flame(ofPackage);
const search = searchField();
search.addEventListener("keydown", onKeys({ Enter: () => flame.nextMatch() }));

export default {
  title: "Flame graph",
  controls: [search, choice("Roots", "invert", { "": "Outermost callers", true: "Innermost callees" })],
  path: () => `flame?${query([...stackParams, "invert", "zoom", "search", "exact"])}`,
  update: () => flame.update(),
  draw: (answer) => (answer ? flame.show(answer) : noSamples()),
};
