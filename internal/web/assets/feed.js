// Keeps one answer of the server up to date.

/**
 * @typedef {object} Reply
 * @property {string} tag names the state of the store that it is of
 * @property {string} text
 * @property {unknown} answer
 * @property {string[]} warnings
 */

/** @typedef {{reply: Reply, error?: undefined} | {reply?: undefined, error: Error}} Outcome */

/**
 * A Fetcher returns null if the answer with that tag still holds.
 * @typedef {(path: string, options: {signal: AbortSignal, tag?: string}) => Promise<Reply | null>} Fetcher
 */

/** How long a question waits if it interrupts another, as each key of a search does. */
const typingPause = 120;

export class Feed {
  #fetch;
  #path = "";
  /** @type {Outcome | undefined} */ #last;
  /** @type {AbortController | undefined} */ #pending;

  /** @param {Fetcher} fetcher */
  constructor(fetcher) {
    this.#fetch = fetcher;
  }

  get path() {
    return this.#path;
  }

  /** forget drops the question, and any answer that is on its way. */
  forget() {
    this.#pending?.abort();
    [this.#path, this.#last, this.#pending] = ["", undefined, undefined];
  }

  /**
   * ask puts a new question. It returns nothing if another takes its place.
   * @param {string} path
   */
  ask(path) {
    const pause = this.#pending && !this.#last ? typingPause : 0;
    this.forget();
    this.#path = path;
    return this.#load(pause);
  }

  /** renew asks again, and returns the outcome only if it is another. */
  async renew() {
    if (this.#pending || !this.#last) return undefined;
    const before = this.#last;
    const after = await this.#load(0);
    return after && (after.reply?.text ?? after.error?.message) !== (before.reply?.text ?? before.error?.message) ? after : undefined;
  }

  /**
   * @param {number} pause
   * @returns {Promise<Outcome | undefined>}
   */
  async #load(pause) {
    const { signal } = (this.#pending = new AbortController());
    if (pause) await new Promise((resolve) => setTimeout(resolve, pause));
    const outcome = await this.#fetch(this.#path, { signal, tag: this.#last?.reply?.tag }).then(
      (reply) => (reply ? { reply } : this.#last),
      (/** @type {Error} */ error) => ({ error }),
    );
    if (signal.aborted) return undefined;
    this.#pending = undefined;
    return (this.#last = outcome);
  }
}
