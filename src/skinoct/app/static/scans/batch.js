// The files that wait for their calibration, and those that were not added.

import * as api from "../api.js";
import { app, on, show } from "../app.js";
import { fillForm, readForm, remove } from "../calibration.js";
import { $, all, counted, element, fillLazily, guarded, sentence } from "../dom.js";
import { pickFolder } from "../picker.js";
import * as copy from "./copying.js";

/** @typedef {{kind: string, count: number, name?: string, picture: ?string, shape?: number[], spacing: ?number[]}} Sample */

/** @type {Sample[]} */
let samples = [];
let asked = 0;

async function load() {
  if (app.screen !== "scans") return;
  const turn = ++asked;
  const intake = await api.get("intake");
  const batch = intake.batch && !copy.copying.total ? await api.get("batch") : null;
  if (turn !== asked) return;
  $("scan-count").textContent = intake.scans ? `${intake.scans.toLocaleString("en")} in the study` : "";
  [$("to-review").hidden, $("earlier-model").hidden] = [!intake.scans, !intake.earlierModel];
  showRefusals(intake.failed, intake.notices);
  if (!copy.copying.total) showBatch(batch);
}

/** @param {{name: string, cause: string, code?: string}[]} failed @param {Record<string, string>} notices */
function showRefusals(failed, notices) {
  const refusals = [...failed, ...Object.entries(notices).map(([name, cause]) => ({ name, cause, code: "" }))];
  [$("refused").hidden, $("clear-notices").hidden] = [!refusals.length, refusals.length === failed.length];
  fillLazily($("refusals"), $("refusals"), refusals, ({ name, cause, code }) => element(
    "li",
    {},
    element("span", {}, name, element("small", {}, sentence(cause))),
    code ? element("button", { onclick: guarded(() => remove([code], name)) }, "Remove") : "",
  ));
}

/**
 * What has been typed is kept when more files join the batch.
 * @param {?{scans: number, others: number, missing: number, folders: string[], kinds: Sample[], answer: any}} batch
 */
function showBatch(batch) {
  if (batch && $("batch").hidden) fillForm($("batch-form"), batch.answer);
  $("batch").hidden = !batch;
  if (!batch) return;
  samples = batch.kinds;
  const unstated = samples.filter((each) => each.picture && !each.spacing);
  $("batch-title").textContent = `Before ${counted(batch.scans, "new scan")} can be measured`;
  $("batch-form").querySelector("[data-note]").textContent = unstated.length
    ? "This is used only for the files that do not state their own. Without it, their thickness is in pixels."
    : "These files state their own, so you can leave this empty. It is used only for a file that does not.";
  $("batch-note").textContent = [
    ...batch.folders.map((folder) => `The scans in ${folder} are read where they are.`),
    batch.others ? `${counted(batch.others, "other file")} will be listed and left out.` : "",
    batch.missing ? `${counted(batch.missing, "dropped file")} did not arrive. Drop them again, or go on and they will be listed.` : "",
  ].filter(Boolean).join(" ");
  showSamples();
}

/** The size that the answer gives a real scan makes a slip plain. */
function showSamples() {
  const typed = all($("batch-form"), "[name=spacing_um]").map((input) => parseFloat(input.value.replace(",", ".")));
  $("batch-samples").replaceChildren(...samples.filter((each) => each.picture).slice(0, 3).map((sample) => {
    const [[depth, across], [, rows, columns]] = [sample.spacing ?? typed, sample.shape];
    const size = depth && across ? `${((columns * across) / 1000).toFixed(1)} mm wide and ${((rows * depth) / 1000).toFixed(1)} mm deep` : "no pixel size";
    const source = sample.spacing ? `states a pixel of ${depth} by ${across} µm, so it is` : depth && across ? "would be" : "states";
    const caption = element("figcaption", { className: "quiet" }, `For example, ${sample.name} ${source} `, element("b", {}, size), ".");
    return element("figure", {}, element("img", { src: sample.picture, alt: "" }), caption);
  }));
}

/** @param {string} path @param {() => object} body */
const posting = (path, body = () => ({})) => async () => {
  await api.post(path, body());
  await load();
};

on("scans changed", load);
copy.on("copied", load);
copy.on("progress", () => {
  const { done, total } = copy.copying;
  $("copying").textContent = total ? `Copying ${done + 1} of ${counted(total, "file")}. Keep this page open.` : "";
  $("batch-measure").disabled = total > 0;
});
$("batch-form").oninput = showSamples;
$("batch").onsubmit = guarded(
  posting("batch/measure", () => ({ texts: readForm($("batch-form")), stack: all($("batch-form"), "[name=stack]")[0].checked })),
  $("batch-error"),
);
$("batch-discard").onclick = guarded(posting("batch/discard"));
$("clear-notices").onclick = guarded(posting("notices/clear"));
$("measure-again").onclick = guarded(posting("job/again"));
$("to-review").onclick = () => show("review");
$("pick-folder").onclick = guarded(async () => {
  const folder = await pickFolder("Which folder holds the scans? Its subfolders are searched too.");
  if (folder) await posting("batch/folder", () => ({ folder }))();
});
