// Learning a model from the corrections: its progress, its verdict, and measuring again with it.

import * as api from "../api.js";
import { app, emit, on } from "../app.js";
import { $, ask, guarded, sentence } from "../dom.js";

/** @typedef {{step: string, done: number, total: number, is_running: boolean, verdict: string[], problem: string}} Job */

const LOOK_EVERY_MS = 700;
let [timer, reportIsShown] = [0, false];

async function load() {
  clearTimeout(timer);
  /** @type {{missing: string, job: ?Job, in_use: boolean}} */
  const { missing, job, in_use: inUse } = await api.get("learning");
  const [isRunning, isDone] = [Boolean(job?.is_running), Boolean(job?.verdict.length)];
  $("learn").hidden = isRunning || Boolean(missing);
  $("learn-cancel").hidden = $("learn-bar").hidden = !isRunning;
  $("learn-use").hidden = !isDone || inUse;
  $("learn-problem").textContent = sentence(missing || job?.problem);
  $("learn-state").textContent = isRunning ? `${job.step}…` : inUse ? "The study now uses this model." : "";
  if (isRunning) Object.assign($("learn-bar"), { max: job.total, value: job.done });
  // Setting the frame's src would add a step to the browser's history.
  if (isDone && !reportIsShown) $("learn-report").replaceWith(Object.assign($("learn-report").cloneNode(), { src: api.address("learning/report") }));
  [reportIsShown, $("learn-report").hidden] = [isDone, !isDone];
  if (isRunning && app.screen === "scans") timer = setTimeout(guarded(load), LOOK_EVERY_MS);
}

on("scans", load);
$("learn").onclick = guarded(() => api.post("learning").then(load));
$("learn-cancel").onclick = guarded(() => api.post("learning/cancel"));
$("learn-use").onclick = guarded(async () => {
  const note = "Accepted and corrected frames keep their lines.";
  if (await ask("Measure every scan again with the new model?", { note, verb: "Measure again" })) await api.post("learning/use");
  emit("scans");
});
