// The table of results, which can be sorted and filtered. The plot shows the rows that the filter leaves.

import * as api from "../api.js";
import { app, on, show } from "../app.js";
import { recalibrate, remove } from "../calibration.js";
import { $, all, counted, element, fillOptions, fillTable, guarded, naturalOrder, pairs, sentence, tag } from "../dom.js";
import { drawPlot } from "./plot.js";

const USUAL = /^(scan|status|review|coverage|confidence|dej_lost_mm|vessel_density|(epidermis|stratum_corneum|ra|plexus_depth)_(um|px))$/;
const RELOAD_MS = 3000;

/** @type {import("../types.js").Table} */
let table = { columns: [], codes: [], rows: [] };
/**
 * The indices of the rows that are shown, in order.
 * @type {number[]}
 */
let shown = [];
/** @type {Set<string>} */
let chosen = new Set();
let sort = { name: "scan", direction: 1 };
/**
 * The one label that a row must have, for each column that is filtered.
 * @type {Map<string, string>}
 */
const filters = new Map();
let reloading = 0;
// A column of numbers with more different values than this has no filter.
const MOST_NUMBERS = 20;

/** @param {string} name */
const indexOf = (name) => table.columns.findIndex((column) => column.name === name);

async function load() {
  table = await api.get("table");
  const fields = table.columns.filter((column) => column.field);
  /** @param {string[]} roles */
  const playing = (...roles) => roles.map((role) => fields.find((column) => column.role === role)?.name);
  /** @param {string} id @param {import("../types.js").Column[]} columns @param {string[]} usual @param {string[][]} first */
  const offer = (id, columns, usual, first = []) => {
    const options = [...first, ...columns.map((column) => [column.name, column.heading])];
    const wanted = [$(id).dataset.chosen, ...usual].find((name) => options.some(([value]) => value === name));
    fillOptions($(id), options, wanted);
  };
  offer("plot-measure", table.columns.filter((column) => column.endpoint), ["epidermis_um", "epidermis_px", "stratum_corneum_um"]);
  offer("plot-along", fields, playing("visit", "site"), [["", "All scans together"]]);
  offer("plot-colour", fields, playing("treatment", "group", "side"), [["", "Nothing"]]);
  const filtered = table.columns.filter(({ levels = [], digits }) => levels.length > 1 && (digits === null || levels.length <= MOST_NUMBERS));
  for (const [name, label] of filters) {
    if (!filtered.some((column) => column.name === name && column.levels.map(String).includes(label))) filters.delete(name);
  }
  $("table-filters").replaceChildren(...filtered.map(filter));
  draw();
}

/** @param {import("../types.js").Column} column */
function filter({ name, heading: text, levels }) {
  const select = element("select", { ariaLabel: `Filter by ${text}` });
  select.onchange = () => {
    if (select.value) filters.set(name, select.value);
    else filters.delete(name);
    draw();
  };
  fillOptions(select, [["", "All"], ...levels.map((label) => [String(label), String(label)])], filters.get(name) ?? "");
  return element("label", {}, text, select);
}

/**
 * Empty cells come last, whichever way it is sorted.
 * @param {number} one
 * @param {number} other
 */
function compare(one, other) {
  const [first, second] = [one, other].map((row) => table.rows[row][indexOf(sort.name)] ?? "");
  if (first === "" || second === "") return Number(first === "") - Number(second === "");
  if (typeof first === "number" && typeof second === "number") return sort.direction * (first - second);
  const { role, levels } = table.columns[indexOf(sort.name)];
  return sort.direction * (role === "visit" ? levels.indexOf(first) - levels.indexOf(second) : naturalOrder(String(first), String(second)));
}

function draw() {
  const wanted = $("table-search").value.toLowerCase().split(" ").filter(Boolean);
  const labels = [...filters].map(([name, label]) => ({ column: indexOf(name), label }));
  shown = [...table.rows.keys()].filter((row) => {
    const cells = table.rows[row];
    return wanted.every((word) => String(cells[0]).toLowerCase().includes(word)) && labels.every(({ column, label }) => String(cells[column]) === label);
  });
  chosen = new Set(shown.map((row) => table.codes[row]).filter((code) => chosen.has(code)));
  if (indexOf(sort.name) >= 0) shown.sort(compare);
  const leading = ["scan", $("plot-measure").value];
  const others = table.columns.filter(({ name, field, mark }) => !leading.includes(name) && ($("all-columns").checked || field || mark || USUAL.test(name)));
  const columns = [...leading.map((name) => table.columns[indexOf(name)]).filter(Boolean), ...others];
  const chooseAll = element("input", { type: "checkbox", ariaLabel: "Choose all that are shown", onchange: () => chooseShown(chooseAll.checked) });
  fillTable($("table"), [chooseAll, ...columns.map(heading)], shown, (row) => tableRow(row, columns));
  $("glossary").replaceChildren(...pairs(columns.map((column) => [column.heading, sentence(column.meaning)])));
  showCount();
  plot();
}

function plot() {
  if (app.screen === "results") drawPlot(table, shown, ["plot-measure", "plot-along", "plot-colour"].map((id) => indexOf($(id).value)));
}

/** @param {import("../types.js").Column} column */
function heading({ name, heading: text, meaning, digits }) {
  const onclick = () => {
    sort = { name, direction: sort.name === name ? -sort.direction : 1 };
    draw();
  };
  const ariaSort = sort.name === name ? (sort.direction > 0 ? "ascending" : "descending") : "none";
  return element("th", { title: sentence(meaning), className: digits === null ? "" : "number", ariaSort }, element("button", { onclick }, text));
}

/** @param {number} row @param {import("../types.js").Column[]} columns */
function tableRow(row, columns) {
  const code = table.codes[row];
  const onclick = (/** @type {Event} */ event) => {
    event.stopPropagation();
    if (!chosen.delete(code)) chosen.add(code);
    box.checked = chosen.has(code);
    showCount();
  };
  const box = element("input", { type: "checkbox", checked: chosen.has(code), ariaLabel: "Choose" });
  const cells = columns.map(({ name, digits }) => {
    const cell = table.rows[row][indexOf(name)] ?? "";
    if (typeof cell === "number") return element("td", { className: "number" }, cell.toFixed(digits));
    return element("td", {}, cell && ["status", "review"].includes(name) ? tag(cell) : cell);
  });
  return element("tr", { className: "opens", onclick: () => show("review", code) }, element("td", { onclick }, box), ...cells);
}

/** @param {boolean} checked */
function chooseShown(checked) {
  chosen = new Set(checked ? shown.map((row) => table.codes[row]) : []);
  for (const box of all($("table"), "tbody input")) box.checked = checked;
  showCount();
}

function showCount() {
  const some = shown.length < table.rows.length ? `${shown.length} of ` : "";
  $("table-count").textContent = `${some}${counted(table.rows.length, "scan")}${chosen.size ? `, ${chosen.size} chosen` : ""}`;
  $("calibrate-chosen").hidden = $("remove-chosen").hidden = !chosen.size;
}

on("results", load);
on("changed edits", () => {
  if (app.screen !== "results" || reloading) return;
  const reload = guarded(() => load().finally(() => (reloading = 0)));
  reloading = setTimeout(reload, app.live.job.total ? RELOAD_MS : 0);
});
for (const select of all($("screen-results"), "select")) {
  select.onchange = () => {
    select.dataset.chosen = select.value;
    draw();
  };
}
$("table-search").oninput = $("all-columns").onchange = draw;
$("calibrate-chosen").onclick = () => recalibrate([...chosen], counted(chosen.size, "scan"), {});
$("remove-chosen").onclick = guarded(() => remove([...chosen], counted(chosen.size, "scan")));
addEventListener("resize", plot);
