// The A-scan and the thickness profile, which line up with the B-scan, and the thickness map.

import { $, coloured, length, roundBelow, stroke, surface } from "./dom.js";
import { goTo, on, state } from "./state.js";
import { camera, columnsInView, toScreen } from "./viewer.js";

const [GRID, QUIET, ACCENT] = ["#2d343f", "#98a3b3", "#5aa9f0"];
const STATES = { automatic: [37, 43, 53], accepted: [143, 220, 164], corrected: [90, 169, 240], excluded: [255, 120, 110] };

function column() {
  const { columns } = state.scan.shape;
  return Math.max(0, Math.min(Math.floor(camera.pointer?.[0] ?? columns / 2), columns - 1));
}

function thickness(at) {
  const { surface: top, dej } = state.frame.lines;
  return top[at] === null || dej[at] === null ? null : (dej[at] - top[at]) * state.scan.step.depth;
}

function drawAScan() {
  const [context, width] = surface($("a-scan"));
  const [{ rows, columns }, at] = [state.scan.shape, column()];
  const level = (row) => 4 + ((width - 8) * state.picture.values[row * columns + at]) / 255;
  stroke(context, Array.from({ length: rows }, (_, row) => [level(row), toScreen(0, row + 0.5)[1]]), "#c3ccd8", 0.8);
  for (const [name, depths] of Object.entries(state.frame.lines)) {
    const [, y] = toScreen(0, depths[at]);
    if (depths[at] !== null) stroke(context, [[0, y], [width, y]], state.session.colours[name], 1.2);
  }
  context.fillStyle = QUIET;
  context.fillText("A-scan", 8, 16);
  const sure = thickness(at) === null ? "" : `\nConfidence ${state.frame.confidence.dej[at].toFixed(2)}`;
  $("readout").textContent = `Column ${at}\n${length(thickness(at), state.scan.unit)}${sure}`;
}

function drawProfile() {
  const [context, width, height] = surface($("profile"));
  const most = state.frame.lines.dej.reduce((high, _, at) => Math.max(high, thickness(at)), 1);
  const tick = roundBelow(most / 1.5);
  const ceiling = tick * Math.ceil(most / tick);
  const y = (value) => height - 4 - ((height - 22) * value) / ceiling;
  context.fillStyle = QUIET;
  for (let value = 0; value <= ceiling; value += tick) {
    stroke(context, [[0, y(value)], [width, y(value)]], GRID, 1);
    context.fillText(`${value}${value === ceiling ? ` ${state.scan.unit} of epidermis` : ""}`, 8, y(value) - 4);
  }
  const point = (at) => (thickness(at) === null ? null : [toScreen(at + 0.5, 0)[0], y(thickness(at))]);
  stroke(context, columnsInView().map(point), ACCENT, 1.5);
  const [x] = toScreen(column() + 0.5, 0);
  stroke(context, [[x, 0], [x, height]], "#ffffff40", 1);
}

let map = null;

function drawMap() {
  const [context, width, height] = surface($("map"));
  if (!state.scan || !state.overview || !map) return;
  context.drawImage(map, 0, 0, width, height);
  const y = ((state.frame.frame + 0.5) * height) / map.height;
  stroke(context, [[0, y], [width, y]], "#fff", 1.5);
}

function drawStates() {
  if (!state.scan) return;
  const [names, { frameStates }] = [Object.keys(STATES), state.scan];
  const strip = coloured(frameStates.map((name) => names.indexOf(name)), frameStates.length, 1, Object.values(STATES));
  Object.assign($("states"), { width: strip.width, height: 1 }).getContext("2d").drawImage(strip, 0, 0);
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
  map = coloured(values.flat(), values[0].length, values.length, state.session.palette);
  $("map-range").textContent = `${Math.round(low)} to ${Math.round(high)} ${state.scan.unit}`;
  drawMap();
});
