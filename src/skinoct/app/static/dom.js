// Small helpers for the page. Text always goes in as text, never as markup.

/** @typedef {HTMLInputElement & HTMLCanvasElement & HTMLDialogElement} AnyElement */
/** @typedef {string | Node} Child */

const MESSAGE_MS = 10000;
const ROWS_AT_A_TIME = 150;

/** @param {string} id */
export const $ = (id) => /** @type {AnyElement} */ (document.getElementById(id));
/** @param {ParentNode} parent @param {string} selector */
export const all = (parent, selector) => /** @type {AnyElement[]} */ ([...parent.querySelectorAll(selector)]);
/** @param {string} name */
export const words = (name) => name.replaceAll("_", " ");
/** @param {string} text */
export const sentence = (text) => (text ? `${text[0].toUpperCase()}${text.slice(1)}${/[.?]$/.test(text) ? "" : "."}` : "");
/** @param {?number} value @param {string} unit */
export const length = (value, unit) => (value == null ? "–" : `${value.toFixed(1)} ${unit}`);
/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
/** @param {string} name */
export const tag = (name, text = words(name)) => element("span", { className: `tag ${name}` }, text);
/** Puts "week 4" before "week 12". */
export const naturalOrder = new Intl.Collator("en", { numeric: true }).compare;

/** @param {string} name @param {object} properties @param {...Child} children */
export function element(name, properties = {}, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return /** @type {AnyElement} */ (made);
}

/** @param {string[][]} entries Each a term, its value, and perhaps what the term means. */
export function pairs(entries) {
  return entries.flatMap(([term, value, title]) => [element("dt", { title: title ?? term }, term), element("dd", {}, value)]);
}

/** @param {HTMLElement} select @param {string[][]} options Each a value and its text. @param {string} chosen */
export function fillOptions(select, options, chosen = options[0]?.[0]) {
  select.replaceChildren(...options.map(([value, text]) => element("option", { value, selected: value === chosen }, text)));
  return /** @type {AnyElement} */ (select);
}

/**
 * Fills `parent` a part at a time as `scroller` nears its end, so that thousands of items cost no more than a screenful.
 * Returns a function that makes sure that the item at an index is there.
 * @template T
 * @param {HTMLElement} scroller
 * @param {HTMLElement} parent
 * @param {T[]} items
 * @param {(item: T) => Node} make
 */
export function fillLazily(scroller, parent, items, make) {
  /** @param {number} index */
  const reach = (index) => parent.append(...items.slice(parent.childElementCount, index + ROWS_AT_A_TIME).map(make));
  const top = scroller.scrollTop;
  const had = parent.childElementCount;
  parent.replaceChildren();
  reach(top ? had - ROWS_AT_A_TIME : 0);
  scroller.scrollTop = top;
  scroller.onscroll = () => {
    if (scroller.scrollTop + 3 * scroller.clientHeight > scroller.scrollHeight) reach(parent.childElementCount);
  };
  return reach;
}

/** @template T @param {HTMLElement} scroller @param {Child[]} headings @param {T[]} items @param {(item: T) => Node} row */
export function fillTable(scroller, headings, items, row) {
  const cells = headings.map((each) => (each instanceof HTMLTableCellElement ? each : element("th", {}, each)));
  const body = element("tbody");
  const [{ scrollTop, scrollLeft }, had] = [scroller, scroller.querySelector("tbody")?.childElementCount ?? 0];
  scroller.replaceChildren(element("table", {}, element("thead", {}, element("tr", {}, ...cells)), body));
  scroller.hidden = false;
  fillLazily(scroller, body, items, row)(scrollTop ? had - ROWS_AT_A_TIME : 0);
  Object.assign(scroller, { scrollTop, scrollLeft });
}

/** @param {string} text */
export function tell(text, news = false) {
  const message = element("p", { className: news ? "news" : "", onclick: () => message.remove() }, text);
  $("messages").append(message);
  setTimeout(() => message.remove(), MESSAGE_MS);
}

/** @param {Error} error */
export const complain = (error) => tell(sentence(error.message));

/**
 * A handler that shows what goes wrong, in `place` if one is given. Its button is disabled while it works.
 * @param {(event: any) => unknown} action
 * @param {HTMLElement} [place]
 */
export function guarded(action, place) {
  return async (/** @type {any} */ event) => {
    if (event?.type === "submit") event.preventDefault();
    const button = event?.submitter ?? (event?.type === "click" ? event.target.closest("button") : null);
    if (place) place.textContent = "";
    if (button) button.disabled = true;
    try {
      await action(event);
    } catch (error) {
      if (place) place.textContent = sentence(error.message);
      else complain(error);
    } finally {
      if (button) button.disabled = false;
    }
  };
}

/**
 * Resolves to the typed text and the choice, or to null if it was cancelled. With no `value`, nothing can be typed.
 * @param {string} question
 * @param {{value?: string, note?: string, placeholder?: string, suggestions?: string[], choices?: string[], verb?: string}} options
 * @returns {Promise<?{text: string, choice: string}>}
 */
export function ask(question, { value, note = "", placeholder = "", suggestions = [], choices = [], verb = "OK" } = {}) {
  const dialog = $("ask");
  const [input, select] = [dialog.querySelector("input"), dialog.querySelector("select")];
  Object.assign(input, { value: value ?? "", hidden: value === undefined, placeholder });
  fillOptions(select, choices.map((text) => [text, sentence(text).slice(0, -1)]), choices.at(-1)).hidden = !choices.length;
  // The last choice is "other", which says nothing without a note.
  const requireNote = () => (input.required = !input.hidden && select.selectedIndex === choices.length - 1);
  select.onchange = requireNote;
  requireNote();
  dialog.querySelector("h2").textContent = question;
  dialog.querySelector("p").textContent = note;
  dialog.querySelector(".primary").textContent = verb;
  fillOptions($("suggestions"), suggestions.map((text) => [text, text]), "");
  dialog.returnValue = "";
  dialog.showModal();
  input.focus();
  input.select();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue === "ok" ? { text: input.value.trim(), choice: select.value } : null);
  });
}

/**
 * The largest of 1, 2 or 5 times a power of ten that is no more than `value`.
 * @param {number} value
 */
export function roundBelow(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [5, 2, 1].find((factor) => factor * power <= value * 1.000001);
}

/** A set of named events, for the parts of a screen to redraw on. */
export function events() {
  const target = new EventTarget();
  return {
    /** @param {string} names @param {() => unknown} listener */
    on: (names, listener) => names.split(" ").forEach((name) => target.addEventListener(name, guarded(listener))),
    /** @param {string} name */
    emit: (name) => target.dispatchEvent(new Event(name)),
  };
}

for (const button of all(document, "[data-close]")) button.onclick = () => button.closest("dialog").close();
