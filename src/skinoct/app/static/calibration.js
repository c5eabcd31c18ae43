// The calibration form, for a new batch and for scans that have been measured; and removing scans.

import * as api from "./api.js";
import { $, all, ask, counted, guarded, tell } from "./dom.js";

/** @param {HTMLElement} place @param {import("./types.js").Answers} answers */
export function fillForm(place, answers) {
  place.replaceChildren(/** @type {HTMLTemplateElement} */ (document.querySelector("#calibration-form")).content.cloneNode(true));
  for (const [name, value] of Object.entries(answers)) {
    all(place, `[name=${name}]`).forEach((input, at) => {
      input.value = String([value].flat()[at] ?? "");
      if (input instanceof HTMLSelectElement && input.selectedIndex < 0) input.value = "";
    });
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
  fillForm(place, answers);
  place.oninput = (event) => touched.add(/** @type {HTMLInputElement} */ (event.target).name);
  all(place, "[data-stack]")[0].hidden = true;
  place.querySelector("[data-note]").textContent = "This replaces the size that a file states. Empty the boxes to go back to that.";
  $("recalibrate-title").textContent = `Calibration of ${title}`;
  $("recalibrate-error").textContent = "";
  $("recalibrate").querySelector("form").onsubmit = guarded(async () => {
    const texts = Object.fromEntries(Object.entries(readForm(place)).filter(([name]) => touched.has(name)));
    if (touched.size) {
      await api.post("calibration", { codes, texts });
      tell(`Measuring ${counted(codes.length, "scan")} again.`, true);
      onSent();
    }
    $("recalibrate").close();
  }, $("recalibrate-error"));
  $("recalibrate").showModal();
}

/** @param {string[]} codes @param {string} title */
export async function remove(codes, title) {
  const note = "No file is deleted, and the edits come back if a scan is added again. To keep a record of why a scan does not count, exclude it instead.";
  if (await ask(`Remove ${title} from the study?`, { note, verb: "Remove" })) await api.post("removal", { codes });
}
