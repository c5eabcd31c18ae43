// What the page is showing, and the requests that change it. Each part of the page redraws on the events it needs.

import * as api from "./api.js";
import { $, sentence, tell } from "./dom.js";

// The map is redrawn a moment after an edit, so that the line is not kept waiting for it.
const OVERVIEW_DELAY_MS = 100;

export const state = {
  session: null,
  queue: [],
  code: null, // the scan that is wanted; `scan` is the one that has arrived
  scan: null,
  problem: "",
  wanted: 0, // likewise for `frame`
  frame: null,
  picture: null,
  overview: null,
  tool: "move",
  boundary: "dej",
  view: "plain",
  lines: true,
  roi: null,
  acceptedBefore: null, // the scan whose acceptance brought us to this one
};

const events = new EventTarget();
export const on = (names, listener) => names.split(" ").forEach((name) => events.addEventListener(name, listener));
export const emit = (name) => events.dispatchEvent(new Event(name));
export const complain = (error) => tell(sentence(error.message));

export function choose(name, value) {
  state[name] = value;
  emit("choice");
  if (name === "view") goTo(state.wanted);
}

export async function loadQueue() {
  state.queue = await api.get("queue");
  emit("queue");
}

export async function open(code, frame = null) {
  state.code = code;
  emit("selected");
  try {
    const row = state.queue.find((each) => each.code === code);
    if (row?.status === "failed") throw new Error(row.reason);
    const scan = await api.get(`scans/${code}`);
    const wanted = Math.min(frame ?? scan.shape.frames >> 1, scan.shape.frames - 1);
    const loaded = await fetchFrame(scan, wanted);
    if (state.code !== code) return;
    Object.assign(state, { scan, wanted, overview: null, roi: null, problem: "" }, loaded);
    loadOverview();
  } catch (error) {
    if (state.code !== code) return;
    Object.assign(state, { scan: null, frame: null, problem: error.message });
  }
  emit("opened");
}

let ahead = {};

/** The frame after the one asked for, in the direction of travel, is fetched while that one is drawn. */
function fetchFrame(scan, at, direction = 0) {
  const key = (frame) => [scan.code, scan.version, state.view, frame].join();
  const load = async (frame) => {
    const parts = [api.get(`scans/${scan.code}/frames/${frame}`), api.picture(scan.code, frame, state.view)];
    const [lines, picture] = await Promise.all(parts);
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

/** Frames that are asked for while one is on its way are skipped, so a held key never builds a backlog. */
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
  } finally {
    stepping = false;
  }
}

async function loadOverview() {
  if (!state.scan) return;
  const { code, version } = state.scan;
  const overview = await api.get(`scans/${code}/overview`).catch(complain);
  if (state.scan?.code !== code || state.scan.version !== version || !overview.values) return;
  state.overview = overview;
  emit("overview");
}

let saving = Promise.resolve();
let unsaved = 0;
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());

/** Edits are sent one after another, each on the version that the last one made. Resolves to whether it was saved. */
export function edit(action, details = {}, target = state.scan) {
  if (!target) return Promise.resolve(false);
  state.acceptedBefore = null;
  unsaved++;
  showSaved("Saving…", "waiting");
  saving = saving.then(() => send(target, { action, ...details }));
  return saving;
}

async function send(target, body) {
  try {
    const who = $("who").value.trim() || state.session.reviewer;
    const { scan, frame } = await api.post(`scans/${target.code}/edits`, { ...body, who, version: target.version });
    Object.assign(target, scan);
    Object.assign(state.queue.find((row) => row.code === scan.code) ?? {}, scan);
    if (state.scan === target) {
      const at = state.frame.frame;
      const lines = frame?.frame === at ? frame : await api.get(`scans/${scan.code}/frames/${at}`);
      if (state.scan === target && state.frame.frame === at) state.frame = lines;
      setTimeout(loadOverview, OVERVIEW_DELAY_MS);
    }
    // The scan was left and opened again while the edit was on its way.
    if (state.code === target.code && state.scan !== target) await open(target.code, state.wanted);
    if (--unsaved === 0) showSaved("Saved", "");
    emit("edited");
    return true;
  } catch (error) {
    unsaved--;
    showSaved("Not saved", "failed");
    complain(error);
    if (error.status === 409 && state.scan === target) await open(target.code, state.wanted);
    return false;
  }
}

function showSaved(textContent, className) {
  Object.assign($("saved"), { textContent, className });
}
