// The analysis plan as a form, the design that it leads to, and the report.

import * as api from "../api.js";
import { app, on } from "../app.js";
import { $, element, fillOptions, fillTable, guarded, sentence } from "../dom.js";

/** @typedef {Record<string, unknown>} Lines */
/** @typedef {{value: unknown, text: string}} Choice */
/** @typedef {{line: string, heading: string, meaning: string, main: boolean, known: boolean, several: boolean, chosen: Choice[], choices: Choice[]}} Field */
/** @typedef {{problem: string, answers: {text: string, stated: Lines}[]}} Question */
/** @typedef {{sentences: string[], headings: string[], rows: string[][]}} Design */
/** @typedef {{stated: Lines, fields: Field[], question: ?Question, design: ?Design, cautions: string[], report: string, followed: boolean}} Form */

const STALE = "The measurements have changed since the report below was made.";
const CHANGED = "The report below follows an earlier plan.";

/**
 * What the user has chosen. All other lines are drafted from the visit log.
 * @type {?Lines}
 */
let stated = null;
let [asked, moreIsOpen] = [0, false];

/** @param {() => Promise<Form>} request Its reply is dropped if a later one has been made. */
async function update(request, state = "") {
  const number = ++asked;
  [$("analyse").disabled, $("plan-fields").inert, $("plan-state").textContent] = [true, true, state];
  try {
    const form = await request();
    if (number === asked) draw(form);
  } catch (error) {
    if (number === asked) [$("plan-problem").textContent, $("plan-state").textContent] = [sentence(error.message), ""];
  } finally {
    if (number === asked) [$("analyse").disabled, $("plan-fields").inert] = [!$("design").childElementCount, false];
  }
}

/** @param {Lines} lines */
const state = (lines) => update(() => api.post("plan", { stated: lines }));

/** @param {string} line @param {unknown} value With none, the line is drafted again. */
async function choose(line, value) {
  await state({ ...stated, [line]: value });
  $(`plan-${line}`)?.focus();
}

/** @param {Choice[]} choices */
const numbered = (choices) => choices.map(({ text }, at) => [String(at), text]);

/** @param {Field} field */
function oneOf({ line, known, chosen: [chosen], choices }) {
  const offered = choices.some(({ value }) => value === chosen.value) || !known ? choices : [chosen, ...choices];
  const select = element("select", { id: `plan-${line}`, onchange: () => choose(line, offered[Number(select.value)].value) });
  const at = offered.findIndex(({ value }) => value === chosen.value);
  fillOptions(select, numbered(offered), String(at));
  if (!known) select.prepend(element("option", { disabled: true, selected: true }, "not yet known"));
  return [select];
}

/** @param {Field} field */
function severalOf({ line, chosen, choices }) {
  const values = chosen.map(({ value }) => value);
  const chips = chosen.map(({ text }, at) => {
    const onclick = () => choose(line, values.filter((_, other) => other !== at));
    return element("button", { type: "button", className: "chip", title: `Remove ${text}`, onclick }, text);
  });
  const offered = choices.filter(({ text }) => !chosen.some((each) => each.text === text));
  const select = element("select", { id: `plan-${line}`, disabled: !offered.length });
  select.onchange = () => choose(line, [...values, offered[Number(select.value)].value]);
  fillOptions(select, [["", offered.length ? "Add…" : ""], ...numbered(offered)]);
  return [select, element("div", { className: "chips" }, ...chips)];
}

/** @param {Field} field */
function control(field) {
  const { line, heading, meaning } = field;
  const undo = element("button", { type: "button", className: "link", hidden: !(line in stated), onclick: () => choose(line, undefined) }, "reset");
  const name = element("span", {}, element("label", { htmlFor: `plan-${line}` }, heading), undo);
  return element("div", { className: "plan-field", title: meaning }, name, ...(field.several ? severalOf(field) : oneOf(field)));
}

/** @param {Question} question */
function asking({ problem, answers }) {
  const buttons = answers.map((each) => element("button", { type: "button", className: "fixed", onclick: () => state(each.stated) }, each.text));
  return element("div", { className: "question" }, element("p", {}, sentence(problem)), element("div", { className: "row wrap" }, ...buttons));
}

/** @param {Design} design */
function shownBack({ sentences, headings, rows }) {
  const table = element("div", { className: "scroll" });
  fillTable(table, headings, rows, (row) => element("tr", {}, ...row.map((cell) => element("td", {}, cell))));
  const note = element("p", { className: "quiet" }, "The number of subjects with a value, by arm and visit. Check it against your protocol.");
  return [element("h3", {}, "The design, as it was understood"), element("p", {}, sentences.join(" ")), table, note];
}

/** @param {Form} form */
function draw(form) {
  stated = form.stated;
  /** @param {boolean} main */
  const grid = (main) => element("div", { className: "plan-grid" }, ...form.fields.filter((field) => field.main === main).map(control));
  const more = element("details", { open: moreIsOpen, ontoggle: () => (moreIsOpen = more.open) }, element("summary", {}, "More of the plan"), grid(false));
  $("plan-problem").textContent = "";
  const cautions = form.cautions.map((text) => element("p", { className: "question" }, text));
  $("plan-questions").replaceChildren(...cautions, ...(form.question ? [asking(form.question)] : []));
  $("plan-fields").replaceChildren(grid(true), more);
  $("design").replaceChildren(...(form.design ? shownBack(form.design) : []));
  $("report-card").hidden = form.report === "none";
  $("plan-state").textContent = form.report === "stale" ? STALE : form.report === "current" && !form.followed ? CHANGED : "";
}

function showReport() {
  if ($("report-card").hidden) return;
  // Setting the frame's src would add a step to the browser's history.
  const frame = Object.assign($("report").cloneNode(), { src: api.address("analysis") });
  $("report").replaceWith(frame);
  Object.assign($("report-link"), { href: api.address("analysis") });
  Object.assign($("report-files"), { href: api.address("analysis/files"), download: `${app.session.study.name} statistics.zip` });
}

async function load() {
  await update(() => (stated ? api.post("plan", { stated }) : api.get("plan")));
  showReport();
}

on("analysis", load);
on("changed edits", () => app.screen === "analysis" && app.live.job.done === app.live.job.total && load());
$("plan-again").onclick = () => state({});
$("plan").onsubmit = guarded(async () => {
  await update(() => api.post("analysis", { stated }), "Analysing…");
  if ($("plan-problem").textContent) return $("plan").scrollIntoView();
  showReport();
  $("report-card").scrollIntoView({ behavior: "smooth" });
});
