// Asks the server.

export class Refusal extends Error {
  constructor(status, text) {
    super(text);
    this.status = status;
  }
}

// parse makes a BigInt of each integer that a Number would round.
function parse(text) {
  if (!/:-?\d{16}/.test(text)) return JSON.parse(text); // a reviver is several times as slow
  return JSON.parse(text, (_, value, context) =>
    typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source) ? BigInt(context.source) : value,
  );
}

const unquote = (text) =>
  text.replace(/\\(?:u(\w{4})|U(\w{8})|(["\\]))/g, (_, short, long, plain) => plain ?? String.fromCodePoint(parseInt(short ?? long, 16)));

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

// request returns a good response. It waits its turn a few times if the server is busy.
export async function request(path, options) {
  // The page's own URL may hold a password, which fetch refuses.
  const url = new URL(path, location.origin + location.pathname);
  for (let tries = 1; ; tries++) {
    const response = await fetch(url, options);
    if (response.ok || response.status === 304) return response;
    if (tries === 3 || !response.headers.has("Retry-After")) throw new Refusal(response.status, (await response.text()).trim());
    await sleep(1000 * tries);
  }
}

// askPage returns the answer for a part of the page, or null if the one with that tag still holds.
export async function askPage(path, { signal, tag }) {
  const response = await request(`api/page/${path}`, { signal, headers: tag ? { "If-None-Match": tag } : {} });
  if (response.status === 304) return null;
  const text = await response.text();
  return { tag: response.headers.get("ETag"), text, ...parse(text) };
}

// warningOf returns what an export would warn of.
export const warningOf = async (path) => unquote((await request(path, { method: "HEAD" })).headers.get("Profstore-Warning") ?? "");
