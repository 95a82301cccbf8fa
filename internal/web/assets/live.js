// Follows a store that is being written, and tells when that would disturb a reader.

const shortestWait = 2000;
const pointerRest = 3000;

/**
 * waitAfter keeps a page that is left open from taking more than a sixth of a core.
 * @param {number} took milliseconds, of the last round
 */
export const waitAfter = (took) => Math.max(shortestWait, 5 * took);

/**
 * follow calls renew over and over, while the page can be seen.
 * @param {() => Promise<void>} renew
 */
export async function follow(renew) {
  for (let took = 0; ; ) {
    await new Promise((resolve) => setTimeout(resolve, waitAfter(took)));
    const start = performance.now();
    if (!document.hidden) await renew().catch(reportError);
    took = performance.now() - start;
  }
}

/**
 * watchReader returns a test of whether new content in an element would move what someone is looking at.
 * A part with the class "steady" keeps its own focus and scrolling.
 * @param {HTMLElement} element
 */
export function watchReader(element) {
  let movedAt = -Infinity;
  element.addEventListener("pointermove", () => (movedAt = performance.now()));
  element.addEventListener("pointerleave", () => (movedAt = -Infinity));
  return () => {
    const selection = getSelection();
    const focused = document.activeElement;
    const scrolled = [element, ...element.querySelectorAll(".upper, .lower, pre")].some((part) => part.scrollTop > 0) || element.getBoundingClientRect().top < 0;
    return (
      performance.now() - movedAt < pointerRest ||
      (scrolled && !element.querySelector(":scope > .steady")) ||
      element.querySelector("details[open], .choosing") !== null ||
      (selection !== null && !selection.isCollapsed && element.contains(selection.anchorNode)) ||
      (focused !== element && element.contains(focused) && !focused?.closest(".steady"))
    );
  };
}
