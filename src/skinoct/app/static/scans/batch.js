// The files that wait for their calibration, and those that were not added.

import * as api from "../api.js";
import { app, on, show } from "../app.js";
import { fillForm, readForm, recalibrate, remove } from "../calibration.js";
import { $, all, counted, element, fillLazily, guarded, sentence, tell } from "../dom.js";
import { pickFolder } from "../picker.js";
import * as copy from "./copying.js";
import { showModel } from "./model.js";

/** @typedef {{kind: string, count: number, name: string, picture: string, shape: number[], spacing: ?number[]}} Sample */
/** @typedef {{name: string, cause: string, code?: string, form?: import("../types.js").Answers}} Refused */

const NAMED_SCANS = 3;

/** @type {Sample[]} */
let samples = [];
let [asked, isTyped] = [0, false];

async function load() {
  if (app.screen !== "scans") return;
  const turn = ++asked;
  const intake = await api.get("intake");
  const batch = intake.batch && !copy.copying.total ? await api.get("batch") : null;
  if (turn !== asked) return;
  $("scan-count").textContent = intake.scans ? `${intake.scans.toLocaleString("en")} in the study` : "";
  [$("to-review").hidden, $("earlier-model").hidden] = [!intake.scans, !intake.earlierModel];
  $("behind").hidden = !intake.behind || intake.earlierModel;
  $("behind-title").textContent = `${counted(intake.behind, "scan")} out of date`;
  showModel(intake);
  showMissing(intake.missing);
  showRefusals(intake.failed, intake.notices);
  showRemoved(intake.removed);
  if (!copy.copying.total) showBatch(batch);
}

/** @param {string[]} names */
function showMissing(names) {
  const some = `${names.slice(0, NAMED_SCANS).join(", ")}${names.length > NAMED_SCANS ? " and others" : ""}`;
  $("missing").hidden = !names.length;
  $("missing-title").textContent = `${counted(names.length, "scan")} out of reach`;
  $("missing-note").textContent = `${some}: the measurements are kept, but the pictures cannot be shown. Connect their drive or, if they have moved, choose their new folder.`;
}

/** @param {{code: string, name: string}[]} removed */
function showRemoved(removed) {
  $("removed").hidden = !removed.length;
  fillLazily($("removals"), $("removals"), removed, ({ code, name }) => {
    const onclick = guarded(posting("removal", () => ({ codes: [code], undo: true })));
    return element("li", {}, name, element("button", { onclick }, "Bring back"));
  });
}

/** @param {Refused[]} failed @param {Record<string, string>} notices */
function showRefusals(failed, notices) {
  /** @type {Refused[]} */
  const refusals = [...failed, ...Object.entries(notices).map(([name, cause]) => ({ name, cause }))];
  [$("refused").hidden, $("clear-notices").hidden] = [!refusals.length, refusals.length === failed.length];
  fillLazily($("refusals"), $("refusals"), refusals, ({ name, cause, code, form }) => element(
    "li",
    {},
    element("span", {}, name, element("small", {}, sentence(cause))),
    code ? element(
      "span",
      { className: "row fixed" },
      element("button", { onclick: () => recalibrate([code], name, form) }, "Change…"),
      element("button", { onclick: guarded(() => remove([code], name)) }, "Remove"),
    ) : "",
  ));
}

/**
 * What has been typed is kept when more files join the batch.
 * @param {?{scans: number, later: number, otherSizes: boolean, raw: boolean, known: number, others: number,
 *   missing: number, folders: string[], kinds: Sample[], answer: import("../types.js").Answers}} batch
 */
function showBatch(batch) {
  $("batch").hidden = !batch;
  if (!batch) [isTyped, $("batch-form").dataset.answer] = [false, ""];
  if (!batch) return;
  if (!isTyped && $("batch-form").dataset.answer !== JSON.stringify(batch.answer)) fillForm($("batch-form"), batch.answer);
  $("batch-form").dataset.answer = JSON.stringify(batch.answer);
  samples = batch.kinds;
  $("batch-form").querySelector("details").open ||= batch.raw;
  [$("batch-questions").hidden, $("every-size-row").hidden] = [!batch.scans, !batch.otherSizes];
  $("batch-measure").textContent = batch.scans ? "Measure" : "Go on";
  $("batch-title").textContent = batch.scans ? `Before ${counted(batch.scans, batch.raw ? "raw file" : "new scan")} can be measured` : "None of these scans is new";
  $("batch-form").querySelector("[data-note]").textContent = batch.raw || samples.some((sample) => !sample.spacing)
    ? "This is used only for the files that do not state their own. Without it, their thickness is in pixels."
    : "These files state their own, so you can leave this empty. It is used only for a file that does not.";
  $("batch-note").textContent = [
    batch.raw ? "A raw file does not say how it is laid out. Under More, give the order of its pixels, its shape and its type of number." : "",
    batch.later ? `You will be asked next about ${counted(batch.later, "file")} of another size or kind.` : "",
    batch.known ? `The study already knows ${counted(batch.known, "scan")} here, which will stay as before.` : "",
    ...batch.folders.map((folder) => `The scans in ${folder} are read where they are.`),
    batch.others ? `${counted(batch.others, "other file")} will be listed and left out.` : "",
    batch.missing ? `${counted(batch.missing, "dropped file")} did not arrive. Drop them again, or go on and they will be listed.` : "",
  ].filter(Boolean).join(" ");
  showSamples();
}

/** The size that the answer gives a real scan makes a slip plain. */
function showSamples() {
  const typed = all($("batch-form"), "[name=spacing_um]").map((input) => parseFloat(input.value.replace(",", ".")));
  $("batch-samples").replaceChildren(...samples.map((sample) => {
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
$("batch-form").oninput = () => {
  isTyped = true;
  showSamples();
};
$("batch").onsubmit = guarded(async () => {
  const [texts, stack] = [readForm($("batch-form")), all($("batch-form"), "[name=stack]")[0].checked];
  await api.post("batch/measure", { texts, stack, every_size: $("every-size").checked });
  // The next files may be from another scanner, so they start from their own answers.
  [isTyped, $("every-size").checked, $("batch-form").dataset.answer] = [false, false, ""];
  await load();
  copy.emit("log");
}, $("batch-error"));
$("locate").onclick = guarded(async () => {
  const folder = await pickFolder("Which folder are the scans in now? Its subfolders are searched too.");
  if (!folder) return;
  const found = await api.post("locate", { folder });
  tell(found.length ? `Found ${counted(found.length, "scan")}.` : "None of the missing scans is there.", found.length > 0);
  await load();
});
$("batch-discard").onclick = guarded(posting("batch/discard"));
$("clear-notices").onclick = guarded(posting("notices/clear"));
$("measure-again").onclick = $("measure-behind").onclick = guarded(posting("job/again"));
$("to-review").onclick = () => show("review");
$("pick-folder").onclick = guarded(async () => {
  const folder = await pickFolder("Which folder holds the scans? Its subfolders are searched too.");
  if (folder) await posting("batch/folder", () => ({ folder }))();
});
