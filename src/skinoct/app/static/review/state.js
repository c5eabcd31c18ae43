// What the review screen is showing, and the requests that change it. Each part redraws on the events it needs.

import * as api from "../api.js";
import { app, on as onApp } from "../app.js";
import { $, complain, events, tell } from "../dom.js";

/** @typedef {import("../types.js").Scan} Scan */
/** @typedef {{code: string, revision: number}} Deed */

// The map is redrawn a moment after an edit, so that the line is not kept waiting for it.
const OVERVIEW_DELAY_MS = 100;
const CATCH_UP_MS = 2000;

export const state = {
  /** @type {import("../types.js").QueueRow[]} */
  queue: [],
  code: "", // the scan that is wanted; `scan` is the one that has arrived
  /** @type {?Scan} */
  scan: null,
  problem: "",
  unanswered: false, // whether the problem is that the server did not answer
  wanted: 0, // likewise for `frame`
  /** @type {?import("../types.js").Frame} */
  frame: null,
  /** @type {?import("../types.js").Picture} */
  picture: null,
  /** @type {?import("../types.js").Overview} */
  overview: null,
  tool: "move",
  boundary: "dej",
  layer: "dej", // the lower edge of the layer whose thickness is shown
  shape: "circle",
  ends: "two", // how many clicks a caliper takes
  above: false,
  /** @type {?number} Where a range of frames starts. It ends at the frame on show. */
  rangeStart: null,
  /** @type {import("../types.js").Marks} */
  marks: { outlines: [], calipers: [], scores: [] },
  view: "plain",
  lines: true,
  roi: 0,
  /**
   * The acceptance that brought us to this scan.
   * @type {?Deed}
   */
  acceptedBefore: null,
};

export const { on, emit } = events();

/** @param {string} name @param {?(string | boolean | number)} value */
export function choose(name, value) {
  const { layer } = state;
  Object.assign(state, { [name]: value });
  if (state.boundary !== "surface") state.layer = state.boundary;
  emit("choice");
  if (name === "view") goTo(state.wanted);
  if (state.layer !== layer) loadOverview();
}

/** The frames that a tool or a button would now act on, as an edit names them. */
export function chosenFrames() {
  const [{ frame }, start] = [state.frame, state.rangeStart];
  return start === null ? { frame } : { frame: Math.min(start, frame), last_frame: Math.max(start, frame) };
}

/**
 * The tools start on the layer that the scan is judged by, so that a click never invents another.
 * @param {Scan} scan
 */
function startingChoices(scan) {
  if (scan.code === state.scan?.code && scan.skin === state.scan.skin) return {};
  const layer = scan.skin === "thick" ? "stratum_corneum" : "dej";
  return { layer, boundary: state.boundary === "surface" ? "surface" : layer, rangeStart: null };
}

/** Unless it is sorted `afresh`, the list keeps its order while it is worked through, and new scans go at its end. */
export async function loadQueue(afresh = false) {
  const places = new Map(afresh ? [] : state.queue.map((row, at) => [row.code, at]));
  /** @type {import("../types.js").QueueRow[]} */
  const queue = await api.get("queue");
  state.queue = queue.sort((one, other) => (places.get(one.code) ?? places.size) - (places.get(other.code) ?? places.size));
  emit("queue");
}

/** @param {string} code @param {?number} frame */
export async function open(code, frame = null) {
  const left = state.code;
  if (left !== code) setTimeout(() => catchUp(left).catch(complain), CATCH_UP_MS);
  state.code = code;
  emit("selected");
  try {
    const row = state.queue.find((each) => each.code === code);
    if (!code || row?.status === "failed") throw new Error(row?.reason ?? "");
    /** @type {Scan} */
    const scan = await api.get(`scans/${code}`);
    if (state.view === "flow" && !scan.flow) state.view = "plain";
    const wanted = Math.min(frame ?? scan.shape.frames >> 1, scan.shape.frames - 1);
    const loaded = await fetchFrame(scan, wanted);
    if (state.code !== code) return;
    Object.assign(state, { scan, wanted, overview: null, roi: 0, problem: "", unanswered: false }, startingChoices(scan), loaded);
    loadOverview();
  } catch (error) {
    if (state.code !== code) return;
    Object.assign(state, { scan: null, frame: null, problem: error.message, unanswered: error.status === 0 });
  }
  emit("opened");
}

/** @type {{key?: string, loading?: Promise<object>}} */
let ahead = {};

/**
 * The frame after the one asked for, in the direction of travel, is fetched while that one is drawn.
 * @param {Scan} scan
 * @param {number} at
 */
function fetchFrame(scan, at, direction = 0) {
  const key = (/** @type {number} */ frame) => [scan.code, scan.version, state.view, frame].join();
  const load = async (/** @type {number} */ frame) => {
    const [lines, picture] = await Promise.all([api.get(`scans/${scan.code}/frames/${frame}`), api.picture(scan.code, frame, state.view)]);
    return { frame: lines, picture };
  };
  const wanted = ahead.key === key(at) ? ahead.loading : load(at);
  const next = at + direction;
  ahead = {};
  if (Math.abs(direction) === 1 && next >= 0 && next < scan.shape.frames) {
    ahead = { key: key(next), loading: wanted.then(() => load(next)) };
    ahead.loading.catch(() => (ahead = {}));
  }
  return wanted;
}

let stepping = false;

/**
 * Frames that are asked for while one is on its way are skipped, so a held key never builds a backlog.
 * @param {number} frame
 */
export async function goTo(frame) {
  if (!state.scan) return;
  state.wanted = Math.max(0, Math.min(frame, state.scan.shape.frames - 1));
  if (stepping) return;
  stepping = true;
  try {
    while (state.scan && (state.frame.frame !== state.wanted || state.picture.view !== state.view)) {
      const { code, version } = state.scan;
      const loaded = await fetchFrame(state.scan, state.wanted, state.wanted - state.frame.frame);
      if (state.scan?.code !== code || state.scan.version !== version) continue;
      Object.assign(state, loaded);
      emit("frame");
    }
  } catch (error) {
    complain(error);
    Object.assign(state, { wanted: state.frame?.frame, view: state.picture.view });
    emit("choice");
  } finally {
    stepping = false;
  }
}

async function loadOverview() {
  if (!state.scan) return;
  const [{ code, version }, { layer }] = [state.scan, state];
  const overview = await api.get(`scans/${code}/overview?layer=${layer}`).catch(complain);
  if (state.scan?.code !== code || state.scan.version !== version || state.layer !== layer || !overview) return;
  state.overview = overview;
  Object.assign(state.scan, overview.figures, { pending: false });
  Object.assign(state.queue.find((row) => row.code === code) ?? {}, overview.figures, { pending: false });
  emit("overview");
}

let saving = Promise.resolve(true);
// Of the edits that were made since the page last had none on its way: how many still are, and how many were lost.
let [made, unsaved, lost] = [0, 0, 0];
addEventListener("beforeunload", (event) => unsaved && !app.stopped && event.preventDefault());

/**
 * Edits are sent one after another, each on the version that the last one made. Resolves to whether it was saved.
 * @param {string} action
 * @param {object | (() => object)} details A function is called when the edit's turn comes.
 */
export function edit(action, details = {}, scan = state.scan) {
  if (!scan) return Promise.resolve(false);
  state.acceptedBefore = null;
  if (!unsaved) [made, lost] = [0, 0];
  made++;
  unsaved++;
  showSaved("Saving…", "waiting");
  saving = saving.then(() => send(scan, { action, ...(typeof details === "function" ? details() : details) }));
  return saving;
}

/** @typedef {{place: string, saved: Promise<boolean>, reached?: Promise<boolean>, overtaken?: Promise<boolean>}} Correction */
/** @type {?Correction} */
let lastCorrection = null;

/**
 * A click or a stroke is shown in its own frame at once, and is then carried into the frames nearby.
 * One more on the same line does not wait for that, since its own reach will carry both.
 * @param {string} action
 * @param {{frame: number, boundary: string, points: number[][]}} details
 */
export function correct(action, details) {
  const [{ scan }, earlier, last] = [state, saving, lastCorrection];
  if (!(scan.shape.frames > 1 && scan.calibration.spacing?.[2] && $("reach").checked)) return edit(action, details);
  const place = [scan.code, details.frame, details.boundary].join();
  const overtakes = last?.place === place && last.reached === saving;
  if (overtakes) saving = last.saved;
  /** @type {Correction} */
  const correction = (lastCorrection = { place, saved: edit(action, details) });
  if (overtakes) last.overtaken = correction.saved;
  unsaved++;
  saving = correction.reached = earlier.then(() => reach(scan, correction));
}

/** @param {Scan} target @param {Correction} correction */
async function reach(target, correction) {
  try {
    if (!(await correction.saved) || (correction.overtaken && (await correction.overtaken))) return false;
    const reply = await api.post(`scans/${target.code}/edits`, { action: "reach", ...stamp(target) });
    if (!(await correction.overtaken)) await take(target, reply);
    return true;
  } catch (error) {
    if (!(await correction.overtaken)) tell(`Your correction was saved, but did not reach the frames nearby: ${error.message}.`);
    return false;
  } finally {
    settle();
    emit("edited");
  }
}

/** @param {Scan} target */
const stamp = (target) => ({ who: $("who").value.trim() || app.session.reviewer, version: target.version });

/** @param {Scan} target @param {{scan: Scan, frame: ?import("../types.js").Frame}} reply */
async function take(target, reply) {
  Object.assign(target, reply.scan);
  Object.assign(state.queue.find((row) => row.code === target.code) ?? {}, reply.scan);
  await showEdit(target, reply.frame).catch(complain);
  if (reply.scan.pending) setTimeout(() => catchUp(target.code).catch(complain), CATCH_UP_MS);
}

/** @param {Scan} target @param {Record<string, any>} body An edit's details. With a `file`, they are lines from ImageJ. */
async function send(target, body) {
  let reply;
  try {
    const path = `scans/${target.code}`;
    if (body.file) reply = await (await api.request(`${path}/calipers?${new URLSearchParams({ ...stamp(target), name: body.name })}`, { method: "PUT", body: body.file })).json();
    else reply = await api.post(`${path}/edits`, { ...body, ...stamp(target) });
  } catch (error) {
    lost++;
    settle();
    complain(error);
    if (error.status === 409 && state.scan === target) await open(target.code, state.wanted);
    return false;
  }
  await take(target, reply);
  settle();
  if ("last_frame" in body) state.rangeStart = null;
  emit("edited");
  return true;
}

/** One more edit has been answered. "Saved" is shown only if all of them were. */
function settle() {
  if (--unsaved === 0 && lost < made) setTimeout(loadOverview, OVERVIEW_DELAY_MS);
  if (lost) showSaved(made === 1 ? "Not saved" : `${lost} of ${made} edits not saved`, "failed");
  else if (!unsaved) showSaved("Saved", "");
}

/**
 * A volume that was left straight after an edit has no overview to bring its figures to the list.
 * @param {string} code
 */
async function catchUp(code) {
  if (code !== state.code && state.queue.find((row) => row.code === code)?.pending) await loadQueue();
}

/** @param {Scan} target @param {?import("../types.js").Frame} frame */
async function showEdit(target, frame) {
  if (state.scan === target) {
    const at = state.frame.frame;
    const lines = frame?.frame === at ? frame : await api.get(`scans/${target.code}/frames/${at}`);
    if (state.scan === target && state.frame.frame === at) state.frame = lines;
  }
  // The scan was left and opened again while the edit was on its way.
  if (state.code === target.code && state.scan !== target) await open(target.code, state.wanted);
}

/** @param {string} textContent @param {string} className */
function showSaved(textContent, className) {
  Object.assign($("saved"), { textContent, className });
}

onApp("live", () => {
  if (!state.unanswered) return;
  state.unanswered = false;
  return open(state.code, state.wanted);
});
onApp("lost", () => $("saved").className || showSaved("", ""));
