// The analysis plan as a form, the design that it leads to, and the report.

import * as api from "../api.js";
import { app, on } from "../app.js";
import { $, element, fillOptions, fillTable, guarded, sentence } from "../dom.js";

/** @typedef {Record<string, unknown>} Lines */
/** @typedef {{value: unknown, text: string}} Choice */
/** @typedef {{line: string, heading: string, meaning: string, main: boolean, several: boolean, reopens: string[], chosen: Choice[], choices: Choice[]}} Field */
/** @typedef {{text: string, answers: string[], chosen: string}} Question */
/** @typedef {{sentences: string[], headings: string[], rows: string[][]}} Design */
/** @typedef {{stated: Lines, fields: Field[], questions: Question[], problem: string, design: ?Design, cautions: string[], report: string, confirmed: boolean}} Form */

const STALE = "The measurements or the plan have changed since the report below was made.";
const CHANGED = "The report below follows an earlier plan.";

/** @type {Form} */
let form;
/**
 * The answers that the user has put in place of the suggested ones, by their questions.
 * @type {Record<string, string>}
 */
let answers = {};
let [asked, isEdited, moreIsOpen] = [0, false, false];

/** @param {() => Promise<Form>} request Its reply is dropped if a later one has been made. */
async function update(request, state = "") {
  const number = ++asked;
  [$("analyse").disabled, $("plan-inputs").inert, $("plan-state").textContent] = [true, true, state];
  try {
    const reply = await request();
    if (number === asked) draw(reply);
  } catch (error) {
    if (number === asked) [$("plan-problem").textContent, $("plan-state").textContent] = [sentence(error.message), ""];
  } finally {
    if (number === asked) [$("analyse").disabled, $("plan-inputs").inert] = [!form?.design, false];
  }
}

/** @param {Lines} stated */
function state(stated) {
  isEdited = true;
  return update(() => api.post("plan", { stated, answers }));
}

/** @param {Field} field @param {unknown} value */
async function choose({ line, reopens }, value) {
  const kept = Object.entries(form.stated).filter(([name]) => !reopens.includes(name));
  await state({ ...Object.fromEntries(kept), [line]: value });
  $(`plan-${line}`)?.focus();
}

/** @param {Choice[]} choices */
const numbered = (choices) => choices.map(({ text }, at) => [String(at), text]);

/** @param {Field} field */
function oneOf(field) {
  const { line, chosen: [chosen], choices } = field;
  const offered = choices.some(({ value }) => value === chosen.value) ? choices : [chosen, ...choices];
  const select = element("select", { id: `plan-${line}`, onchange: () => choose(field, offered[Number(select.value)].value) });
  return [fillOptions(select, numbered(offered), String(offered.findIndex(({ value }) => value === chosen.value)))];
}

/** @param {Field} field */
function severalOf(field) {
  const { line, chosen, choices } = field;
  const values = chosen.map(({ value }) => value);
  const chips = chosen.map(({ text }, at) => {
    const onclick = () => choose(field, values.filter((_, other) => other !== at));
    return element("button", { type: "button", className: "chip", title: `Remove ${text}`, onclick }, text);
  });
  const offered = choices.filter(({ text }) => !chosen.some((other) => other.text === text));
  const select = element("select", { id: `plan-${line}`, disabled: !offered.length });
  select.onchange = () => choose(field, [...values, offered[Number(select.value)].value]);
  fillOptions(select, [["", offered.length ? "Add…" : ""], ...numbered(offered)]);
  return [select, element("div", { className: "chips" }, ...chips)];
}

/** @param {Field} field */
function control(field) {
  const name = element("label", { htmlFor: `plan-${field.line}` }, field.heading);
  return element("div", { className: "plan-field", title: field.meaning }, name, ...(field.several ? severalOf(field) : oneOf(field)));
}

/** @param {Question} question @param {number} number */
function asking({ text, answers: offered, chosen }, number) {
  const select = element("select", { id: `question-${number}` });
  select.onchange = async () => {
    answers = { ...answers, [text]: select.value };
    await state(form.stated);
    $(select.id)?.focus();
  };
  fillOptions(select, offered.map((answer, at) => [answer, at ? answer : `${answer} (suggested)`]), chosen);
  return element("li", {}, element("label", { htmlFor: select.id }, text), select);
}

/** @param {Question[]} questions */
function round(questions) {
  const note = "The visit log leaves these open. Check each answer against your protocol: nothing is analysed until you confirm them.";
  return element("div", { className: "question" }, element("p", {}, note), element("ol", {}, ...questions.map(asking)));
}

/** @param {Design} design */
function shownBack({ sentences, headings, rows }) {
  const table = element("div", { className: "scroll" });
  fillTable(table, headings, rows, (row) => element("tr", {}, ...row.map((cell) => element("td", {}, cell))));
  const note = element("p", { className: "quiet" }, "The number of subjects with a value, by arm and visit. Check it against your protocol.");
  return [element("h3", {}, "The design, as it was understood"), element("p", {}, sentences.join(" ")), table, note];
}

/** @param {Form} reply */
function draw(reply) {
  form = reply;
  if (form.confirmed) [isEdited, answers] = [false, {}];
  /** @param {boolean} main */
  const grid = (main) => element("div", { className: "plan-grid" }, ...form.fields.filter((field) => field.main === main).map(control));
  const more = element("details", { open: moreIsOpen, ontoggle: () => (moreIsOpen = more.open) }, element("summary", {}, "More of the plan"), grid(false));
  $("plan-problem").textContent = sentence(form.problem);
  const cautions = form.cautions.map((text) => element("p", { className: "question" }, text));
  $("plan-questions").replaceChildren(...cautions, ...(form.questions.length ? [round(form.questions)] : []));
  $("plan-fields").replaceChildren(grid(true), more);
  $("design").replaceChildren(...(form.design ? shownBack(form.design) : []));
  $("report-card").hidden = form.report === "none";
  $("analyse").textContent = form.confirmed ? "Analyse" : "Confirm and analyse";
  $("plan-state").textContent = form.report === "stale" ? STALE : form.report === "current" && !form.confirmed ? CHANGED : "";
  $("size-found").replaceChildren();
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
  await update(() => (isEdited ? api.post("plan", { stated: form.stated, answers }) : api.get("plan")));
  showReport();
}

on("analysis", load);
on("changed edits", () => app.screen === "analysis" && app.live.job.done === app.live.job.total && load());
$("plan-again").onclick = () => {
  answers = {};
  state({});
};
$("plan").onsubmit = guarded(async () => {
  const shown = Object.fromEntries(form.questions.map(({ text, chosen }) => [text, chosen]));
  await update(() => api.post("analysis", { stated: form.stated, answers: shown }), "Analysing…");
  if ($("plan-problem").textContent || !form.confirmed) return $("plan").scrollIntoView();
  showReport();
  $("report-card").scrollIntoView({ behavior: "smooth" });
});
$("size").onsubmit = guarded(async () => {
  $("size-found").replaceChildren();
  const [difference, power, dropout] = ["size-difference", "size-power", "size-dropout"].map((id) => Number($(id).value));
  /** @type {string[]} */
  const found = await api.post("sample-size", { difference, power: power / 100, dropout: dropout / 100, two_arms: $("size-two-arms").checked });
  $("size-found").replaceChildren(...found.map((text) => element("li", {}, text)));
}, $("size-problem"));
