// The lists of a scan's outlines and calipers, with their figures, and its scores.

import * as api from "../api.js";
import { $, all, element, fillOptions, length, pairs, sentence, tell, words } from "../dom.js";
import { addCaliper, caliperLength } from "./drawing.js";
import { edit, goTo, on, state } from "./state.js";

/** @typedef {import("../types.js").Score} Score */

// Outlines are measured once the edits have paused for this long, so that a click is not kept waiting for them.
const OUTLINES_DELAY_MS = 400;

/** @type {Record<string, string>} The name that each tool last had. */
const lastNames = {};
let measuring = 0;

/** The outline and caliper tools each offer the study's names for them. */
function showNaming() {
  const names = { outline: state.marks.outlines, caliper: state.marks.calipers }[state.tool];
  [$("naming").hidden, $("caliper-ends").hidden] = [!names, state.tool !== "caliper"];
  const offered = names ?? [];
  fillOptions($("mark-name"), offered.map((name) => [name, name]), offered.find((name) => name === lastNames[state.tool])).hidden = !offered.length;
}

/** @param {string} mark @param {string} text @param {number} frame */
function entry(mark, text, frame, title = text) {
  return element(
    "li",
    { className: "row" },
    element("button", { onclick: () => goTo(frame), title }, text),
    element("button", { onclick: () => edit("remove_mark", { mark }), ariaLabel: `Remove ${text}` }, "×"),
  );
}

function showLists() {
  if (!state.scan) return;
  const { outlines, calipers, shape, frameStates } = state.scan;
  $("outlines-section").hidden = !outlines.length;
  $("outlines").replaceChildren(...outlines.map(({ id, name, corners }) => {
    return entry(id, name, Math.floor(corners.reduce((sum, [, frame]) => sum + frame, 0) / corners.length));
  }));
  $("calipers-section").hidden = !calipers.length && state.tool !== "caliper";
  $("bring-lines").hidden = state.tool !== "caliper" || !state.marks.calipers.length;
  $("calipers").replaceChildren(...calipers.map((caliper) => {
    const text = `${caliper.name}: ${frameStates[caliper.frame] === "excluded" ? "excluded" : caliperLength(caliper)}`;
    return entry(caliper.id, text, caliper.frame, sentence(caliper.reason) || (shape.frames > 1 ? `Frame ${caliper.frame}` : text));
  }));
}

async function showOutlineFigures() {
  const [{ code, version, outlines, unit }, { layer }] = [state.scan, state];
  /** @type {Record<string, any>[]} */
  const rows = outlines.length ? await api.get(`scans/${code}/outlines`) : [];
  if (state.scan?.code !== code || state.scan.version !== version) return;
  const column = `${layer === "dej" ? "epidermis" : layer}_${unit === "px" ? "px" : "um"}`;
  $("outline-figures").replaceChildren(...pairs(rows.map((row) => {
    const size = row.outline_area_mm2 ? `${row.outline_area_mm2.toFixed(2)} mm²` : row.outline_width_mm ? `${row.outline_width_mm.toFixed(2)} mm wide` : "";
    const lines = [length(row[column], unit), size, `${Math.round(100 * row.coverage)}% measured`, row.status !== "ok" && words(row.status)];
    return [row.outline, lines.filter(Boolean).join("\n"), sentence(row.reason) || row.outline];
  })));
  $("outline-figures").classList.remove("quiet");
}

function measureOutlines() {
  clearTimeout(measuring);
  measuring = setTimeout(() => state.scan && showOutlineFigures().catch((error) => tell(sentence(error.message))), OUTLINES_DELAY_MS);
}

/**
 * Puts the keyboard on the first score, or on the one after `last`. After the last of all, it is back on the scan.
 * @param {HTMLElement} [last]
 */
export function nextScore(last) {
  const controls = all($("scores"), "select, input");
  if (!controls.length) return tell("This study has no scores yet. Press Names… to give it one.");
  const next = controls[controls.findIndex((control) => control === last) + 1];
  last?.blur();
  next?.focus();
  next?.select?.();
}

/**
 * A choice's key is its number on the screen, or a first letter that no other choice has.
 * @param {Score} score
 * @param {string} key
 */
function choiceOf({ choices }, key) {
  if (/\d/.test(key) && !areNumbered(choices)) return choices[Number(key) - 1];
  const starting = choices.filter((choice) => choice[0].toLowerCase() === key.toLowerCase());
  return starting.length === 1 ? starting[0] : undefined;
}

/** Whether each choice starts with a digit of its own. Any other list has its choices numbered on the screen. */
const areNumbered = (/** @type {string[]} */ choices) => new Set(choices.map((choice) => choice.match(/^\d/)?.[0]).filter(Boolean)).size === choices.length;

/** @param {Score} score */
function scoreControl(score) {
  const { name, question, choices, lowest, highest } = score;
  const limits = [lowest !== null && `from ${lowest}`, highest !== null && `to ${highest}`].filter(Boolean).join(" ");
  const texts = choices.map((choice, at) => [choice, areNumbered(choices) ? choice : `${at + 1}: ${choice}`]);
  const control = choices.length ? fillOptions(element("select", { name }), [["", "–"], ...texts]) : element("input", { name, inputMode: "decimal", placeholder: limits });
  // A click on the list may show another scan before a typed number is taken.
  let scan = state.scan;
  control.onfocus = () => (scan = state.scan);
  const save = async () => (await edit("score", { name, text: control.value }, scan ?? state.scan)) || showAnswers(true);
  control.onchange = save;
  control.onkeydown = (event) => {
    const choice = event.key.length === 1 && !event.ctrlKey && choiceOf(score, event.key);
    if (!choice && event.key !== "Enter") return void (choices.length && event.key.length === 1 && event.preventDefault());
    event.preventDefault();
    event.stopPropagation();
    if (event.repeat) return;
    if (choice) control.value = choice;
    if (choice) save();
    nextScore(control);
  };
  return element("label", {}, question, control);
}

/** @param {boolean} evenWhileTyping */
function showAnswers(evenWhileTyping) {
  for (const control of all($("scores"), "select, input")) {
    if (evenWhileTyping || control !== document.activeElement) control.value = String(state.scan?.answers[control.name] ?? "");
  }
}

function showScores() {
  $("scores-section").hidden = !state.marks.scores.length;
  $("scores").replaceChildren(...state.marks.scores.map(scoreControl));
  showAnswers(true);
}

$("mark-name").oninput = () => (lastNames[state.tool] = $("mark-name").value);
$("lines-file").onchange = () => {
  const [file] = $("lines-file").files;
  $("lines-file").value = "";
  if (file) addCaliper({ file });
};
on("choice", showNaming);
on("opened edited choice", showLists);
on("names opened", showScores);
on("edited", () => showAnswers(false));
on("opened", () => $("outline-figures").replaceChildren());
on("edited", () => $("outline-figures").classList.add("quiet"));
on("overview", measureOutlines);
