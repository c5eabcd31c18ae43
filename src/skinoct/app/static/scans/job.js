// How far the measuring has got.

import * as api from "../api.js";
import { app, on } from "../app.js";
import { $, counted, guarded, sentence } from "../dom.js";

/** @param {?number} seconds */
function timeLeft(seconds) {
  if (seconds === null) return "Starting.";
  return `About ${seconds < 90 ? counted(Math.ceil(seconds), "second") : counted(Math.round(seconds / 60), "minute")} left.`;
}

on("live", () => {
  const { job } = app.live;
  $("job").hidden = !job?.total;
  $("job-brief").textContent = "";
  if (!job?.total) return;
  const title = job.paused ? `${counted(job.total - job.done, "scan")} not yet measured` : `Measuring: ${job.done} of ${job.total}`;
  const note = job.paused ? "What was measured is kept." : `${timeLeft(job.seconds_left)} You can review, or close this page, meanwhile.`;
  $("job-title").textContent = $("job-brief").textContent = title;
  $("job-note").textContent = job.problem ? `It stopped: ${sentence(job.problem)}` : note;
  Object.assign($("job-bar"), { max: job.total, value: job.done, hidden: job.paused });
  $("job-toggle").textContent = job.paused ? "Carry on" : "Cancel";
  $("job-discard").hidden = !job.paused;
});
$("job-toggle").onclick = guarded(() => api.post("job", { paused: !app.live.job.paused }));
$("job-discard").onclick = guarded(() => api.post("job/discard"));
