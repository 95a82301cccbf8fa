// Opens an export in the Firefox Profiler.
import { request, sleep } from "./api.js";
import { isPlainClick } from "./url.js";

const origin = "https://profiler.firefox.com";
const patience = 60e3;

export const needsToken = () => request("assets/icon.svg", { credentials: "omit" }).then(() => false, () => true);

// The Profiler can fetch for itself only what needs no token and is not plain HTTP from afar.
const canFetch = async () => isSecureContext && !(await needsToken());

// handOver fetches the export here, and posts it to the Profiler's tab, which sees no token.
async function handOver(url) {
  const tab = open(`${origin}/from-post-message/`);
  if (!tab) throw new Error("Allow pop-ups for this page.");
  let ready = false;
  const listen = (event) => (ready ||= event.source === tab && event.data?.name === "ready:response");
  addEventListener("message", listen);
  try {
    const profile = await (await request(url)).json();
    for (const end = Date.now() + patience; !ready; await sleep(100)) {
      if (tab.closed || Date.now() > end) throw new Error("The Profiler did not answer. Save its file below, and load that.");
      tab.postMessage({ name: "ready:request" }, origin);
    }
    tab.postMessage({ name: "inject-profile", profile }, origin);
  } catch (error) {
    tab.close();
    throw error;
  } finally {
    removeEventListener("message", listen);
  }
}

// profilerLink returns the attributes of a link that opens the export at url.
export function profilerLink(url, complain) {
  const href = `${origin}/from-url/${encodeURIComponent(url)}`;
  return {
    href,
    async onclick(event) {
      if (!isPlainClick(event)) return;
      event.preventDefault();
      if (await canFetch()) open(href, "_blank", "noopener");
      else await handOver(url).catch((error) => complain(error.message));
    },
  };
}
