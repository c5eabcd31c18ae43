// The A-scan and the thickness profile, which line up with the B-scan, and the thickness map.

import { app, on as onApp } from "../app.js";
import { $, length, roundBelow } from "../dom.js";
import { paintValues, stroke, surface } from "./canvas.js";
import { goTo, on, state } from "./state.js";
import { camera, columnsInView, toScreen } from "./viewer.js";

const [GRID, QUIET, ACCENT] = ["#2d343f", "#98a3b3", "#5aa9f0"];
export const STATES = { automatic: [37, 43, 53], accepted: [143, 220, 164], corrected: [90, 169, 240], reached: [48, 88, 128], excluded: [255, 120, 110] };

function column() {
  const { columns } = state.scan.shape;
  return Math.max(0, Math.min(Math.floor(camera.pointer?.[0] ?? columns / 2), columns - 1));
}

const lower = () => state.layer;
const layerName = () => (state.layer === "dej" ? "epidermis" : "stratum corneum");

/** @param {number} at */
function thickness(at, bottom = state.frame.lines[lower()]) {
  const top = state.frame.lines.surface;
  return top[at] === null || bottom[at] === null ? null : (bottom[at] - top[at]) * state.scan.step.depth;
}

function drawAScan() {
  const [context, width] = surface($("a-scan"));
  const [{ rows, columns }, at] = [state.scan.shape, column()];
  const level = (/** @type {number} */ row) => 4 + ((width - 8) * state.picture.values[row * columns + at]) / 255;
  stroke(context, Array.from({ length: rows }, (_, row) => [level(row), toScreen(0, row + 0.5)[1]]), "#c3ccd8", 0.8);
  for (const [name, depths] of Object.entries(state.frame.lines)) {
    const [, y] = toScreen(0, depths[at]);
    if (depths[at] !== null) stroke(context, [[0, y], [width, y]], app.session.colours[name], 1.2);
  }
  context.fillStyle = QUIET;
  context.fillText("A-scan", 8, 16);
  const sure = thickness(at) === null ? "" : `\nConfidence ${state.frame.confidence[lower()][at].toFixed(2)}`;
  $("readout").textContent = `Column ${at}\n${length(thickness(at), state.scan.unit)}${sure}`;
}

function drawProfile() {
  const [context, width, height] = surface($("profile"));
  const bottom = state.frame.lines[lower()];
  const most = bottom.reduce((high, _, at) => Math.max(high, thickness(at, bottom)), 0);
  context.fillStyle = QUIET;
  if (!most) return context.fillText(`No ${layerName()} was measured in this frame`, 8, 16);
  const tick = roundBelow(most / 1.5);
  const ceiling = tick * Math.ceil(most / tick);
  const y = (/** @type {number} */ value) => height - 4 - ((height - 22) * value) / ceiling;
  for (let value = 0; value <= ceiling; value += tick) {
    stroke(context, [[0, y(value)], [width, y(value)]], GRID, 1);
    context.fillText(`${value}${value === ceiling ? ` ${state.scan.unit} of ${layerName()}` : ""}`, 8, y(value) - 4);
  }
  const point = (/** @type {number} */ at) => (thickness(at, bottom) === null ? null : [toScreen(at + 0.5, 0)[0], y(thickness(at, bottom))]);
  stroke(context, columnsInView().map(point), ACCENT, 1.5);
  const [x] = toScreen(column() + 0.5, 0);
  stroke(context, [[x, 0], [x, height]], "#ffffff40", 1);
}

const map = document.createElement("canvas");

function drawMap() {
  const [context, width, height] = surface($("map"));
  if (!state.scan || !state.overview) return;
  context.drawImage(map, 0, 0, width, height);
  const y = ((state.frame.frame + 0.5) * height) / map.height;
  stroke(context, [[0, y], [width, y]], "#fff", 1.5);
}

function drawStates() {
  if (!state.scan) return;
  const [names, { frameStates }] = [Object.keys(STATES), state.scan];
  paintValues($("states"), frameStates.map((name) => names.indexOf(name)), frameStates.length, Object.values(STATES));
}

$("map").onpointerdown = $("map").onpointermove = (event) => {
  if (event.buttons && state.scan) goTo(Math.floor((event.offsetY / $("map").clientHeight) * state.scan.shape.frames));
};
on("drawn", drawAScan);
on("drawn", drawProfile);
on("opened edited", drawStates);
on("opened frame", drawMap);
on("overview", () => {
  const { values, low, high } = state.overview;
  paintValues(map, values.flat(), values[0].length, app.session.palette);
  [$("map-low").textContent, $("map-high").textContent] = [low, high].map((end) => `${Math.round(end)} ${state.scan.unit}`);
  $("map-layer").textContent = layerName();
  drawMap();
});
onApp("started", () => {
  const colours = app.session.palette.slice(1);
  paintValues($("map-key"), [...colours.keys()], colours.length, colours);
});
