// The calibration form, for a new batch and for scans that have been measured; and removing scans.

import * as api from "./api.js";
import { app } from "./app.js";
import { $, all, ask, counted, element, fillOptions, guarded, tell } from "./dom.js";

const MAIN = ["depth", "skin"];

/**
 * The boxes or the list for one option. In a list for new scans, the first choice is to say nothing.
 * @param {string} name
 * @param {string} answer
 * @param {boolean} isNew
 */
function control(name, answer, isNew) {
  const { label, choices, examples } = app.session.options[name];
  const offered = Object.entries(choices);
  if (offered.length && isNew) offered[0][0] = "";
  if (offered.length && answer && !(answer in choices)) offered.push([answer, answer]);
  const boxes = (examples.length ? examples : [""]).map((placeholder) => element("input", { name, placeholder }));
  const inputs = offered.length ? [fillOptions(element("select", { name }), offered, answer)] : boxes;
  const made = element("label", {}, label, inputs.length > 1 ? element("span", { className: "row" }, ...inputs) : inputs[0]);
  made.dataset.option = name;
  return made;
}

/** @param {HTMLElement} place @param {import("./types.js").Answers} answers */
export function fillForm(place, answers, isNew = true) {
  place.replaceChildren(/** @type {HTMLTemplateElement} */ (document.querySelector("#calibration-form")).content.cloneNode(true));
  for (const name of Object.keys(app.session.options)) {
    const answer = answers[name] ?? "";
    if (name !== "spacing_um") place.querySelector(MAIN.includes(name) ? "[data-main]" : "[data-more]").append(control(name, answer, isNew));
    const boxes = all(place, `input[name=${name}]`);
    boxes.forEach((box, at) => (box.value = boxes.length > 1 ? (answer.split(",")[at] ?? "") : answer));
  }
}

/**
 * Each option as the server reads it. Every number has a box of its own, so 4,4 is one number.
 * @param {HTMLElement} place
 */
export function readForm(place) {
  return Object.fromEntries(all(place, "[data-option]").map((group) => {
    const parts = all(group, "[name]").map((input) => input.value.trim());
    if (parts.length === 3 && !parts[2]) parts.pop();
    if (parts.some(Boolean) && (!parts.every(Boolean) || parts.some((part) => parts.length > 1 && /[x;]/i.test(part)))) {
      throw new Error(group.dataset.option === "spacing_um" ? "give one number for the depth and one for across" : "give both ends of the dB range");
    }
    return [group.dataset.option, parts.some(Boolean) ? parts.join(" x ") : ""];
  }));
}

/**
 * Only what is changed in the form is sent, so scans that differ in other ways stay so.
 * @param {string[]} codes
 * @param {string} title
 * @param {import("./types.js").Answers} answers
 * @param {() => void} onSent
 */
export function recalibrate(codes, title, answers, onSent = () => {}) {
  const place = $("recalibrate-form");
  const touched = new Set();
  fillForm(place, answers, false);
  place.oninput = (event) => touched.add(/** @type {HTMLInputElement} */ (event.target).name);
  all(place, "[data-stack]")[0].hidden = true;
  place.querySelector("[data-note]").textContent = "This replaces the size that the visit log or the file states. Empty the boxes to go back to that.";
  $("recalibrate-title").textContent = `Calibration of ${title}`;
  $("recalibrate-error").textContent = "";
  $("recalibrate").querySelector("form").onsubmit = guarded(async () => {
    const texts = Object.fromEntries(Object.entries(readForm(place)).filter(([name]) => touched.has(name)));
    if (touched.size) {
      await api.post("calibration", { codes, texts, find_again: $("find-accepted").checked });
      tell(`Measuring ${counted(codes.length, "scan")} again.`, true);
      onSent();
    }
    $("recalibrate").close();
  }, $("recalibrate-error"));
  $("recalibrate").showModal();
}

/** @param {string[]} codes @param {string} title */
export async function remove(codes, title) {
  const note = "No file is deleted, and you can bring a scan back, with its edits, from the Scans screen. To keep a record of why a scan does not count, exclude it instead.";
  if (await ask(`Remove ${title} from the study?`, { note, verb: "Remove" })) await api.post("removal", { codes });
}
