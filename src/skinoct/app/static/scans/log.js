// The visit log, with each mistake at its row, and the rows and scans that have no partner.

import * as api from "../api.js";
import { app, on } from "../app.js";
import { $, counted, element, fillLazily, fillTable, guarded, sentence, tag, words } from "../dom.js";
import * as copy from "./copying.js";

/** @typedef {{line: number, cells: string[], state: string, mistakes: string[]}} LogRow */

/**
 * In the order in which the rows are shown.
 * @type {Record<string, string>}
 */
const STATES = { mistake: "mistake", no_scan: "no scan yet", missed: "missed visit", removed: "scan removed", matched: "matched" };

/** @param {LogRow} row @param {boolean} anyMistake */
function tableRow({ line, cells, state, mistakes }, anyMistake) {
  return element(
    "tr",
    {},
    element("td", { className: "number" }, String(line)),
    element("td", {}, tag(state, STATES[state])),
    anyMistake ? element("td", { className: "error" }, mistakes.map(sentence).join(" ")) : "",
    ...cells.map((cell) => element("td", {}, cell)),
  );
}

async function load() {
  if (app.screen !== "scans") return;
  /** @type {?{name: string, others: string[], used: boolean, columns: string[], rows: LogRow[], unlisted: string[]}} */
  const log = await api.get("log");
  if (!log) return;
  const order = Object.keys(STATES);
  const [mistakes, alone, missed, removed, matched] = order.map((state) => log.rows.filter((row) => row.state === state).length);
  const counts = [
    `${counted(matched, "row")} matched to a scan.`,
    alone ? `${counted(alone, "row")} with no scan in the study yet.` : "",
    missed ? `${counted(missed, "missed visit")}.` : "",
    removed ? `${counted(removed, "row")} whose scan was removed.` : "",
    log.unlisted.length ? `${counted(log.unlisted.length, "scan")} with no row.` : "",
  ];
  const stopped = `${counted(mistakes, "row")} with a mistake, so ${log.used ? "those rows are" : "this log is"} not used. Correct it, save it and choose it again.`;
  $("log-name").textContent = log.others.length ? `${log.name} (also in use: ${log.others.join(", ")})` : log.name;
  Object.assign($("log-summary"), { textContent: mistakes ? stopped : counts.filter(Boolean).join(" "), className: mistakes ? "error" : "" });
  log.rows.sort((one, other) => order.indexOf(one.state) - order.indexOf(other.state));
  const headings = ["Row", "", ...(mistakes ? ["What is wrong"] : []), ...log.columns.map(words)];
  fillTable($("log-rows"), headings, log.rows, (row) => tableRow(row, mistakes > 0));
  fillLazily($("log-unlisted"), $("log-unlisted"), mistakes ? [] : log.unlisted, (name) => element("li", {}, name, tag("no_scan", "no row")));
}

let total = 0;

on("scans", load);
on("changed", () => {
  // The log is matched to the scans that wait as well, so it does not change as each is measured.
  const before = total;
  total = app.live.job.total;
  return total && total === before ? null : load();
});
copy.on("log", load);
$("pick-log").onclick = () => $("log-file").click();
$("log-file").onchange = guarded(() => {
  const [file] = $("log-file").files;
  $("log-file").value = "";
  return copy.sendLog(file);
});
