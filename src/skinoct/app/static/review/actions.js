// Ties the review screen's buttons and keys to what they do.

import * as api from "../api.js";
import { app, on as onApp, place, show } from "../app.js";
import { recalibrate, remove } from "../calibration.js";
import { $, all, ask, complain, guarded, pairs, tell } from "../dom.js";
import { cancelShape, closePolygon } from "./above.js";
import { saveFigure } from "./figure.js";
import "./flow.js";
import { nextScore } from "./marks.js";
import { editNames } from "./names.js";
import { described, isChosenExcluded } from "./panel.js";
import "./plots.js";
import { step } from "./queue.js";
import { choose, chosenFrames, edit, emit, goTo, loadQueue, on, open, state } from "./state.js";
import { cancelGesture, fit, zoom } from "./viewer.js";

const QUEUE_MS = 2000;
// Two presses this close together are one double click, whose second half would fall on the next scan.
const DOUBLE_MS = 500;

/** @param {{frame: ?number, last_frame?: number}} frames @param {boolean} already */
async function exclude(frames, already) {
  const { scan } = state; // Another may be showing by the time the question is answered.
  if (!scan) return;
  emit("touched");
  if (already) return edit("include", frames);
  const what = frames.frame === null || scan.shape.frames === 1 ? "this scan" : frames.last_frame > frames.frame ? "these frames" : "this frame";
  const answer = await ask(`Why leave out ${what}?`, {
    value: "",
    choices: app.session.causes,
    placeholder: "A note",
    note: "The cause is exported, and blinded reviewers see it. The note stays with you.",
    verb: "Exclude",
  });
  if (answer) edit("exclude", { ...frames, cause: answer.choice, text: answer.text }, scan);
}

let accepting = false;
let acceptedAt = -Infinity;

/**
 * One at a time, so that nothing is accepted before it has been shown.
 * @param {?number} frame
 */
async function accept(frame) {
  const { scan } = state;
  if (accepting || !scan || state.wanted !== state.frame.frame) return;
  if (frame === null && performance.now() - acceptedAt < DOUBLE_MS) return;
  [accepting, acceptedAt] = [true, frame === null ? performance.now() : acceptedAt];
  try {
    if (!(await edit("accept", frame === null ? { frame } : chosenFrames())) || state.scan !== scan) return;
    await (frame === null ? step(1) : goTo(frame + 1));
    state.acceptedBefore = state.scan === scan ? null : { code: scan.code, revision: scan.undo.revision };
    emit("edited");
  } finally {
    accepting = false;
  }
}

/**
 * Undo and redo name the edit that they mean, so that they never take back one made elsewhere.
 * @param {"undo" | "redo"} action
 */
async function revisit(action) {
  const accepted = action === "undo" && state.acceptedBefore;
  if (accepted) await open(accepted.code);
  const { scan } = state;
  if (!scan?.[action]) return;
  let meant = scan[action];
  const details = () => ({ target: accepted ? accepted.revision : (meant = scan[action] ?? meant).revision });
  if (!(await edit(action, details))) return;
  tell(`${action === "undo" ? "Undid" : "Redid"} this: ${described(meant)}.`, true);
  if (meant.frame !== null) goTo(meant.frame);
}

async function findAgain() {
  const { scan } = state;
  const note = "Its accepted and corrected frames go back to the automatic lines. Undo brings them back.";
  if (await ask("Find the lines again at the new pixel size?", { note, verb: "Find them" })) edit("reset", {}, scan);
}

const chosenName = () => state.queue.find((row) => row.code === state.code).name;

/** @type {Record<string, () => unknown>} */
const actions = {
  fit,
  findAgain,
  undo: () => cancelShape() || revisit("undo"),
  redo: () => revisit("redo"),
  reset: () => edit("reset", chosenFrames()),
  accept: () => accept(null),
  acceptFrame: () => accept(state.frame?.frame),
  exclude: () => exclude({ frame: null }, state.scan?.status === "excluded"),
  excludeFrame: () => (state.scan?.excluded ? tell("The whole scan is excluded. Include it first.") : state.scan && exclude(chosenFrames(), isChosenExcluded())),
  range: () => state.scan?.shape.frames > 1 && choose("rangeStart", state.rangeStart === null ? state.frame.frame : null),
  above: () => choose("above", !state.above),
  names: editNames,
  lines: () => $("lines-file").click(),
  figure: saveFigure,
  calibrate: () => recalibrate([state.code], chosenName(), state.scan.calibration.form, () => $("side").classList.add("stale")),
  remove: () => remove([state.code], chosenName()),
  add: () => show("scans"),
  help: () => $("help").showModal(),
};

function nextView() {
  const views = all(document, "[data-sets=view] button:not([hidden])").map((button) => button.value);
  choose("view", views[(views.indexOf(state.view) + 1) % views.length]);
}

/**
 * Each row is what the help shows, and what each of its keys does.
 * @type {[string, string, object][]}
 */
const KEYS = [
  ["Previous, next frame", "← →", { arrowleft: () => goTo(state.wanted - 1), arrowright: () => goTo(state.wanted + 1) }],
  ["Ten frames", "Shift ← →", { "shift arrowleft": () => goTo(state.wanted - 10), "shift arrowright": () => goTo(state.wanted + 10) }],
  ["Previous, next scan", "↑ ↓", { arrowup: () => step(-1), arrowdown: () => step(1) }],
  ["Accept the scan, the frame", "A, Shift A", { a: actions.accept, "shift a": actions.acceptFrame }],
  ["Exclude the scan, the frame", "X, Shift X", { x: actions.exclude, "shift x": actions.excludeFrame }],
  ["Move, correct, draw", "M C D", choices("tool", { m: "move", c: "anchor", d: "draw" })],
  ["Unmeasurable, no epidermis", "U N", choices("tool", { u: "erase", n: "no_epidermis" })],
  ["Outline, caliper, region", "O P R", choices("tool", { o: "outline", p: "caliper", r: "roi" })],
  ["Answer the scores", "S", { s: () => nextScore() }],
  ["Start or drop a range of frames", "F", { f: actions.range }],
  ["Show or hide the view from above", "T", { t: actions.above }],
  ["Surface, stratum corneum, DEJ", "1 2 3", choices("boundary", { 1: "surface", 2: "stratum_corneum", 3: "dej" })],
  ["Next view", "V", { v: nextView }],
  ["Hide or show the lines", "L", { l: () => choose("lines", !state.lines) }],
  ["Zoom in, out, to fit", "+ − 0", { "+": () => zoom(1.4), "=": () => zoom(1.4), "-": () => zoom(1 / 1.4), 0: fit }],
  ["Undo, redo", "Ctrl Z, Ctrl Y", { "ctrl z": actions.undo, "ctrl y": actions.redo, "ctrl shift z": actions.redo }],
  ["Give up a stroke, a shape or a caliper", "Esc", { escape: () => [cancelGesture(), cancelShape()] }],
  ["This list", "?", { "?": actions.help }],
];
const bindings = Object.assign({}, ...KEYS.map((row) => row[2]));

/** @param {string} name @param {Record<string, string>} values */
function choices(name, values) {
  return Object.fromEntries(Object.entries(values).map(([key, value]) => [key, () => choose(name, value)]));
}

document.onkeydown = (event) => {
  const target = /** @type {HTMLElement} */ (event.target);
  const typing = target.matches("select, input:not([type=range], [type=checkbox])");
  if (event.repeat && target.matches("button") && !event.key.startsWith("Arrow")) event.preventDefault();
  if (app.screen !== "review" || event.altKey || document.querySelector("dialog[open]")) return;
  if (event.key === "Enter" && closePolygon()) return event.preventDefault();
  if (typing) return void (["Enter", "Escape"].includes(event.key) && target.blur());
  const [key, control] = [event.key.toLowerCase(), event.ctrlKey || event.metaKey ? "ctrl " : ""];
  const action = bindings[`${control}${event.shiftKey ? "shift " : ""}${key}`] ?? (control ? null : bindings[key]);
  if (!action) return;
  event.preventDefault();
  // A held A must not accept scans that nobody has seen.
  if (key.startsWith("arrow") || !(event.repeat || state.code !== state.scan?.code)) action();
};

$("screen-review").onclick = async (event) => {
  const button = /** @type {HTMLElement} */ (event.target).closest("button");
  if (button?.parentElement?.dataset.sets) choose(button.parentElement.dataset.sets, button.value);
  // These change their meaning or their scan with the first half of a double click.
  if (event.detail > 1 && /^(accept|exclude)/.test(button?.dataset.do)) return;
  await Promise.resolve(actions[button?.dataset.do]?.()).catch(complain);
};

/**
 * Opens the scan that is wanted or, if that has gone, the worst one.
 * @param {string} code
 * @param {?number} frame
 */
function openListed(code, frame) {
  const first = state.queue.find((row) => row.code === code) ?? state.queue.find((row) => row.status !== "failed");
  return open(first?.code ?? "", first?.code === code ? frame : null);
}

let reloading = 0;

/** After scans were added, removed or measured again. The one on the screen is left alone unless it changed. */
async function refresh() {
  const { code } = state;
  await loadQueue().finally(() => (reloading = 0));
  if (state.code !== code) return;
  const shown = (/** @type {import("../types.js").QueueRow} */ row) => JSON.stringify([row.code, row.version, row.fields, row.flags, row.name]);
  const isListed = state.scan && state.queue.some((row) => row.code === code && shown(row) === shown(state.scan));
  if (!isListed && !(state.problem && state.queue.some((row) => row.code === code))) await openListed(code, state.wanted);
}

onApp("started", () => {
  const { session } = app;
  [$("follow-row").hidden, $("scan-actions").hidden, $("who-row").hidden] = [!session.watching, session.blind, Boolean(session.rater)];
  $("who").value = session.reviewer;
  for (const key of all(document, ".choice i")) key.style.background = session.colours[key.closest("button").value];
  $("help").querySelector("dl").append(...pairs(KEYS.map(([what, keys]) => [what, keys])));
  emit("choice");
});
onApp("review", async () => {
  const [, , code, frame] = place();
  if (code) $("follow").checked &&= code === app.live.newest || !app.live.job;
  await loadQueue(true);
  await (code ? openListed(code, frame ? Number(frame) : null) : openListed(state.code, state.wanted));
});
onApp("changed", () => {
  if (app.screen !== "review") return;
  if (!reloading) reloading = setTimeout(guarded(refresh), app.live.job.total || app.session.watching ? QUEUE_MS : 0);
});
onApp("live", () => {
  const { newest } = app.live;
  return app.screen === "review" && newest && newest !== state.code && $("follow").checked && open(newest);
});
on("opened", () => $("side").classList.remove("stale"));
onApp("live", () => app.live.job?.total || $("side").classList.remove("stale"));
on("touched", () => ($("follow").checked = false));
$("frame").oninput = () => goTo(Number($("frame").value));
$("who").onchange = guarded(() => $("who").value.trim() && api.post("reviewer", { name: $("who").value.trim() }));
for (const id of ["filter", "mark-name", "above-kind"]) $(id).addEventListener("change", () => $(id).blur());
