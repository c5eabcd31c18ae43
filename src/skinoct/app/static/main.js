// Starts the page, and ties its buttons and keys to what they do.

import * as api from "./api.js";
import { $, ask, element, pairs, sentence, tell } from "./dom.js";
import "./panel.js";
import "./plots.js";
import { step } from "./queue.js";
import { choose, complain, edit, emit, goTo, loadQueue, on, open, state } from "./state.js";
import { fit, zoom } from "./viewer.js";

const REASONS = ["motion", "hair or shadow", "wrong site", "out of focus", "no visible DEJ"];
const VIEWS = ["plain", "despeckled", "attenuation"];
const [LIVE_MS, QUEUE_MS] = [200, 2000];

async function exclude(frame, already) {
  const { scan } = state; // Another may be showing by the time the question is answered.
  if (!scan) return;
  emit("touched");
  if (already) return edit("include", { frame });
  const text = await ask(`Why leave out this ${frame === null ? "scan" : "frame"}?`, { suggestions: REASONS });
  if (text) edit("exclude", { frame, text }, scan);
}

let accepting = false;

/** One at a time, so that nothing is accepted before it has been shown. */
async function accept(frame) {
  const { scan } = state;
  if (accepting || !scan || state.wanted !== state.frame.frame) return;
  accepting = true;
  try {
    if (!(await edit("accept", { frame })) || state.scan !== scan) return;
    await (frame === null ? step(1) : goTo(frame + 1));
    state.acceptedBefore = state.scan === scan ? null : scan.code;
    emit("edited");
  } finally {
    accepting = false;
  }
}

/** Undo and redo go to what they change. */
async function revisit(action) {
  if (action === "undo" && state.acceptedBefore) await open(state.acceptedBefore);
  const place = state.scan?.[action];
  if (place && (await edit(action)) && place.frame !== null) goTo(place.frame);
}

const actions = {
  fit,
  undo: () => revisit("undo"),
  redo: () => revisit("redo"),
  reset: () => edit("reset", { frame: state.frame.frame }),
  accept: () => accept(null),
  acceptFrame: () => accept(state.frame?.frame),
  exclude: () => exclude(null, state.scan?.status === "excluded"),
  excludeFrame: () => exclude(state.frame?.frame, state.frame?.excluded),
  add: () => $("files").click(),
  help: () => $("help").showModal(),
  workbook: async () => {
    const href = URL.createObjectURL(await (await api.request("workbook")).blob());
    element("a", { href, download: "study.xlsx" }).click();
  },
};

// Each row is what the help shows, and what each of its keys does.
const KEYS = [
  ["Previous, next frame", "← →", { arrowleft: () => goTo(state.wanted - 1), arrowright: () => goTo(state.wanted + 1) }],
  ["Ten frames", "Shift ← →", { "shift arrowleft": () => goTo(state.wanted - 10), "shift arrowright": () => goTo(state.wanted + 10) }],
  ["Previous, next scan", "↑ ↓", { arrowup: () => step(-1), arrowdown: () => step(1) }],
  ["Accept the scan, the frame", "A, Shift A", { a: actions.accept, "shift a": actions.acceptFrame }],
  ["Exclude the scan, the frame", "X, Shift X", { x: actions.exclude, "shift x": actions.excludeFrame }],
  ["Move, correct, draw, unmeasurable, ROI", "M C D U R", choices("tool", { m: "move", c: "anchor", d: "draw", u: "erase", r: "roi" })],
  ["Surface, stratum corneum, DEJ", "1 2 3", choices("boundary", { 1: "surface", 2: "stratum_corneum", 3: "dej" })],
  ["Next view", "V", { v: () => choose("view", VIEWS[(VIEWS.indexOf(state.view) + 1) % VIEWS.length]) }],
  ["Hide or show the lines", "L", { l: () => choose("lines", !state.lines) }],
  ["Zoom in, out, to fit", "+ − 0", { "+": () => zoom(1.4), "=": () => zoom(1.4), "-": () => zoom(1 / 1.4), 0: fit }],
  ["Undo, redo", "Ctrl Z, Ctrl Y", { "ctrl z": actions.undo, "ctrl y": actions.redo, "ctrl shift z": actions.redo }],
  ["This list", "?", { "?": actions.help }],
];
const bindings = Object.assign({}, ...KEYS.map((row) => row[2]));

function choices(name, values) {
  return Object.fromEntries(Object.entries(values).map(([key, value]) => [key, () => choose(name, value)]));
}

document.onkeydown = (event) => {
  const typing = event.target.matches("select, input:not([type=range], [type=checkbox])");
  if (event.repeat && event.target.matches("button") && !event.key.startsWith("Arrow")) event.preventDefault();
  if (typing || event.altKey || document.querySelector("dialog[open]")) return;
  const [key, control] = [event.key.toLowerCase(), event.ctrlKey || event.metaKey ? "ctrl " : ""];
  const action = bindings[`${control}${event.shiftKey ? "shift " : ""}${key}`] ?? (control ? null : bindings[key]);
  if (!action) return;
  event.preventDefault();
  // A held A must not accept scans that nobody has seen.
  if (key.startsWith("arrow") || !(event.repeat || state.code !== state.scan?.code)) action();
};

document.onclick = async (event) => {
  const button = event.target.closest("button");
  if (button?.parentElement?.dataset.sets) choose(button.parentElement.dataset.sets, button.value);
  await Promise.resolve(actions[button?.dataset.do]?.()).catch(complain);
};

async function upload(file, spacing = "") {
  const news = tell(`Measuring ${file.name}…`, true);
  try {
    const query = new URLSearchParams({ name: file.name, spacing_um: spacing });
    const { code } = await (await api.request(`uploads?${query}`, { method: "PUT", body: file })).json();
    await loadQueue();
    await open(code);
    return state.scan;
  } catch (error) {
    tell(`${file.name}: ${error.message}.`);
  } finally {
    news.remove();
  }
}

/** The pixel size is asked for once, and only for files that do not state it. */
async function uploadAll(files) {
  let spacing;
  for (const file of files) {
    if (file.size > state.session.maxBytes) {
      tell(`${file.name}: ${state.session.tooLarge}.`);
    } else if ((await upload(file))?.unit === "px") {
      const note = "Depth, then across, such as 4.4,4.4. Without it, thickness is in pixels.";
      for (;;) {
        spacing ??= (await ask(`What is the pixel size of ${file.name}, in µm?`, { note, required: false })) ?? "";
        if (!spacing || (await upload(file, spacing))) break;
        spacing = null;
      }
    }
  }
}

async function followLive() {
  let [seen, listed, listedAt] = [0, 0, 0];
  for (;;) {
    const { count, newest } = await api.get("live");
    if (count !== seen && newest && $("follow").checked) await open(newest);
    if (count !== listed && Date.now() - listedAt > QUEUE_MS) {
      await loadQueue();
      [listed, listedAt] = [count, Date.now()];
    }
    seen = count;
    await new Promise((resolve) => setTimeout(resolve, LIVE_MS));
  }
}

async function start() {
  const session = (state.session = await api.get("session"));
  await loadQueue();
  const mode = session.blind ? "blinded" : session.watching ? "live" : "";
  Object.assign($("mode"), { textContent: mode, hidden: !mode });
  [$("workbook").hidden, $("follow-row").hidden] = [session.blind, !session.watching];
  $("who").value = sessionStorage.getItem("who") ?? session.reviewer;
  for (const key of document.querySelectorAll(".choice i")) key.style.background = session.colours[key.parentElement.value];
  $("help").querySelector("dl").append(...pairs(KEYS));
  emit("choice");
  const [code, frame] = location.hash.slice(1).split("/");
  const first = state.queue.find((row) => row.code === code) ?? state.queue.find((row) => row.status !== "failed");
  if (first) await open(first.code, first.code === code ? +frame || 0 : null);
  else emit("opened");
  if (session.watching) await followLive();
}

$("frame").oninput = (event) => goTo(+event.target.value);
$("who").onchange = (event) => sessionStorage.setItem("who", event.target.value);
$("filter").addEventListener("change", (event) => event.target.blur());
$("files").onchange = (event) => {
  uploadAll([...event.target.files]);
  event.target.value = "";
};
document.ondragover = document.ondragleave = document.ondrop = (event) => {
  event.preventDefault();
  document.body.classList.toggle("dropping", event.type === "dragover");
  if (event.type === "drop") uploadAll([...event.dataTransfer.files]);
};
on("touched", () => ($("follow").checked = false));
start().catch((error) => tell(sentence(error.message), true));
