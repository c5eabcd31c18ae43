// The names of the study's outlines, calipers and scores: fetching them, and the form that sets them.

import * as api from "../api.js";
import { app, on as onApp } from "../app.js";
import { $, all, element, guarded } from "../dom.js";
import { emit, state } from "./state.js";

/** @typedef {import("../types.js").Score} Score */

/** @type {Score} */
const NEW_SCORE = { name: "", question: "", choices: [], lowest: null, highest: null };

/** @param {import("../types.js").Marks} marks */
function take(marks) {
  if (JSON.stringify(marks) === JSON.stringify(state.marks)) return;
  state.marks = marks;
  emit("names");
  emit("choice");
}

/** @param {Score} score */
function scoreRow({ name, question, choices, lowest, highest }) {
  /** @param {string} ariaLabel @param {?(string | number)} value @param {object} more */
  const box = (ariaLabel, value, more = {}) => element("input", { ariaLabel, placeholder: ariaLabel, value: value ?? "", ...more });
  const number = { type: "number", step: "any", inputMode: "decimal" };
  return element(
    "div",
    { className: "row" },
    box("Name", name),
    box("Longer question", question === name ? "" : question),
    box("Choices", choices.join(", ")),
    box("From", lowest, number),
    box("To", highest, number),
  );
}

/** @param {string} text @param {string} separator */
const listed = (text, separator) => text.split(separator).map((part) => part.trim()).filter(Boolean);

/** A row that is left empty is no score. */
function typedScores() {
  const rows = all($("score-rows"), ".row").map((row) => all(row, "input").map((input) => input.value.trim()));
  return rows.filter((texts) => texts.some(Boolean)).map(([name, question, choices, ...limits]) => {
    const [lowest, highest] = limits.map((text) => (text ? Number(text) : null));
    return { name, question, choices: listed(choices, ","), lowest, highest };
  });
}

export async function editNames() {
  take(await api.get("marks"));
  const { outlines, calipers, scores } = state.marks;
  [$("outline-names").value, $("caliper-names").value] = [outlines.join("\n"), calipers.join("\n")];
  $("score-rows").replaceChildren(...[...scores, NEW_SCORE].map(scoreRow));
  $("names-error").textContent = "";
  $("names").showModal();
}

$("add-score").onclick = () => $("score-rows").append(scoreRow(NEW_SCORE));
$("names").querySelector("form").onsubmit = guarded(async () => {
  const [outlines, calipers] = ["outline-names", "caliper-names"].map((id) => listed($(id).value, "\n"));
  take(await api.post("marks", { outlines, calipers, scores: typedScores() }));
  $("names").close();
}, $("names-error"));
onApp("started", () => ($("names-section").hidden = $("tool-names").hidden = Boolean(app.session.rater)));
onApp("review changed", async () => app.screen === "review" && take(await api.get("marks")));
