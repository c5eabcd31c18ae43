// While the view is of flow: the vessels from above at a chosen depth, and their figures.

import * as api from "../api.js";
import { app } from "../app.js";
import { $, pairs, sentence } from "../dom.js";
import { stroke, surface } from "./canvas.js";
import { emit, goTo, on, state } from "./state.js";

const FIGURES = ["vessel_density", "plexus_depth_um", "plexus_under_dej_um", "vessel_diameter_um", "flow_motion_frames"];
const CHECKED = "Checked on simulated flow only.";

/** @type {?{flow: import("../types.js").Flow, tiles: HTMLImageElement}} */
let shown = null;
let wanted = "";

const isWanted = () => Boolean(state.scan?.flow) && state.view === "flow";

/** Fetches the vessels whenever the scan or its boundaries have changed. */
async function load() {
  $("flow-section").hidden = !isWanted();
  const key = isWanted() ? [state.scan.code, state.scan.version].join() : "";
  if (key === wanted) return;
  [wanted, shown] = [key, null];
  show();
  if (!key) return;
  /** @type {import("../types.js").Flow} */
  const flow = await api.get(`scans/${state.scan.code}/flow`);
  const tiles = Object.assign(new Image(), { src: flow.picture });
  await tiles.decode();
  if (key !== wanted) return;
  shown = { flow, tiles };
  show();
}

/** An edit moves the slabs, and so changes what is vessel in the frame on show. */
async function reloadFrame() {
  if (!isWanted()) return;
  const [{ code, version }, { frame }] = [state.scan, state.frame];
  const picture = await api.picture(code, frame, "flow");
  if (!isWanted() || state.scan.code !== code || state.scan.version !== version || state.frame.frame !== frame) return;
  state.picture = picture;
  emit("frame");
}

function show() {
  const figures = shown?.flow.figures ?? {};
  $("flow-map").hidden = $("flow-depth").hidden = $("flow-label").hidden = state.scan?.shape.frames === 1;
  $("flow-figures").replaceChildren(...pairs(FIGURES.filter((name) => name in figures).map((name) => {
    const [{ heading, meaning, digits }, value] = [app.session.columns[name], figures[name]];
    return [heading, value === null ? "–" : Number(value).toFixed(digits), meaning];
  })));
  $("flow-note").textContent = `${sentence(String(figures.flow_reason ?? ""))} ${CHECKED}`.trim();
  draw();
}

/** The side of a tile on the canvas, and the height of the part of it that is skin. */
function sizes() {
  const [{ clientWidth, clientHeight }, [across, down]] = [$("flow-map"), shown.flow.filled];
  const side = Math.min(clientWidth / across, clientHeight / down);
  return [side, side * down];
}

function draw() {
  const [context] = surface($("flow-map"));
  $("flow-label").textContent = "";
  if (!shown || !state.scan) return;
  const { flow, tiles } = shown;
  $("flow-depth").max = String(flow.labels.length - 1);
  const [slice, [side, height]] = [+$("flow-depth").value, sizes()];
  $("flow-label").textContent = flow.labels[slice];
  context.drawImage(tiles, 0, slice * tiles.width, tiles.width, tiles.width, 0, 0, side, side);
  const y = ((state.frame.frame + 0.5) * height) / state.scan.shape.frames;
  stroke(context, [[0, y], [side * flow.filled[0], y]], "#fff", 1.5);
}

$("flow-depth").oninput = draw;
$("flow-map").onpointerdown = $("flow-map").onpointermove = (event) => {
  if (event.buttons && shown) goTo(Math.floor((event.offsetY / sizes()[1]) * state.scan.shape.frames));
};
new ResizeObserver(draw).observe($("flow-map"));
on("opened choice edited", load);
on("edited", reloadFrame);
on("frame", draw);
