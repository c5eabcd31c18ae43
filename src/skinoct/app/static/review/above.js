// The large view of a volume from above, at its true proportions, and the circles and polygons that are drawn on it.

import * as api from "../api.js";
import { app, on as onApp } from "../app.js";
import { $, element, guarded, roundBelow } from "../dom.js";
import { paintValues, stroke, surface } from "./canvas.js";
import { CALIPER, OUTLINE, WOUND, addShape, label } from "./drawing.js";
import { STATES } from "./plots.js";
import { emit, goTo, on, state } from "./state.js";
import { camera, crop } from "./viewer.js";

const DRAWING_TOOLS = ["outline", "erase", "no_epidermis"];
const [CIRCLE_CORNERS, CLICK_PIXELS, STRIP_PIXELS] = [96, 5, 7];
const FLAGGED = [243, 203, 107];
const FRAME_MARKS = { flagged: FLAGGED, edited: STATES.corrected, reached: STATES.reached, accepted: STATES.accepted, excluded: STATES.excluded };
/** @type {HTMLCanvasElement} */
const canvas = $("above");
const image = document.createElement("canvas");

/** @type {?import("../types.js").FromAbove} */
let picture = null;
/** @type {number[]} */
let flagged = [];
/** @type {number[][]} The corners of a polygon so far, or the centre of a circle, as (column, frame). */
let corners = [];
/** @type {?number[]} */
let pointer = null;
let [loading, loaded, flagsLoaded] = [false, "", ""];

const isShown = () => state.above && state.scan?.shape.frames > 1;
const isDrawing = () => DRAWING_TOOLS.includes(state.tool);
const rgb = (/** @type {number[]} */ colour) => `rgb(${colour})`;

/** Where the scan lies on the canvas. If the distance between frames is unknown, it is drawn as a square. */
function layout() {
  const { shape, step, calibration } = state.scan;
  const wide = shape.columns * step.lateral;
  const high = shape.frames * calibration.spacing?.[2] || wide;
  const margin = 2 * STRIP_PIXELS + 4;
  const scale = Math.min((canvas.clientWidth - margin) / wide, canvas.clientHeight / high);
  const [width, height] = [wide * scale, high * scale];
  return { left: (canvas.clientWidth + margin - width) / 2, top: (canvas.clientHeight - height) / 2, width, height, across: width / shape.columns, down: height / shape.frames };
}

/** @param {number[]} point */
function toScreen([column, frame]) {
  const { left, top, across, down } = layout();
  return [left + column * across, top + frame * down];
}

/** @param {MouseEvent} event */
function toScan(event) {
  const { left, top, across, down } = layout();
  return [(event.offsetX - left) / across, (event.offsetY - top) / down];
}

/** @param {number[]} one @param {number[]} other */
const pixelsApart = (one, other) => Math.hypot(...toScreen(one).map((value, axis) => value - toScreen(other)[axis]));

/** The shape that is being drawn, as far as the pointer. A circle is round on the skin, and so not in pixels. */
function shapeSoFar() {
  if (state.shape === "polygon") return [...corners, pointer];
  const [[column, frame], radius, { across, down }] = [corners[0], pixelsApart(corners[0], pointer), layout()];
  const angles = Array.from({ length: CIRCLE_CORNERS }, (_, at) => (2 * Math.PI * at) / CIRCLE_CORNERS);
  return angles.map((angle) => [column + (radius * Math.cos(angle)) / across, frame + (radius * Math.sin(angle)) / down]);
}

function address() {
  if (!isShown()) return "";
  const query = new URLSearchParams({ layer: state.layer, depth_um: $("above-depth").value, version: state.scan.version });
  return `scans/${state.scan.code}/above/${$("above-kind").value}?${query}`;
}

/** One picture is fetched at a time, so that dragging the depth builds no backlog. */
async function load() {
  if (loading) return;
  loading = true;
  try {
    while (address() && address() !== loaded) {
      const [wanted, { code }, kind] = [(loaded = address()), state.scan, $("above-kind").value];
      const found = await api.get(wanted);
      if (state.scan?.code === code) paint(found, kind);
    }
  } finally {
    loading = false;
  }
}

async function loadFlags() {
  const wanted = isShown() ? `scans/${state.scan.code}/flagged?version=${state.scan.version}` : flagsLoaded;
  if (wanted === flagsLoaded) return;
  flagsLoaded = wanted;
  const found = await api.get(wanted);
  if (wanted === flagsLoaded) flagged = found;
  draw();
}

/** @param {import("../types.js").FromAbove} found @param {string} kind */
function paint(found, kind) {
  const greys = Array.from({ length: 256 }, (_, value) => [value, value, value]);
  const vessels = [...greys.filter((_, value) => value % 2 === 0), ...app.session.vesselColours];
  const palette = kind === "flow" ? vessels : kind === "brightness" ? greys : app.session.palette;
  picture = found;
  paintValues(image, found.values.flat(), found.values[0].length, palette);
  paintValues($("above-key"), [...palette.keys()].slice(1), palette.length - 1, palette);
  $("above-key").hidden = found.low === null;
  [$("above-low").textContent, $("above-high").textContent] = found.low === null ? ["", ""] : [`${Math.round(found.low)}`, `${Math.round(found.high)} ${found.unit}`];
  const proportions = state.scan.calibration.spacing?.[2] ? "" : " (not to scale: the distance between frames is unknown)";
  Object.assign($("above-label"), { textContent: found.label + proportions, title: found.label + proportions });
  draw();
}

function draw() {
  if (!isShown()) return;
  const [[context], { left, top, width, height, across, down }, { scan }] = [surface(canvas), layout(), state];
  if (picture) context.drawImage(image, left, top, width, height);
  context.fillStyle = WOUND;
  picture?.bare.forEach((spans, frame) => spans.forEach(([start, end]) => context.fillRect(left + start * across, top + frame * down, (end - start) * across, down + 0.5)));
  scan.frameStates.forEach((name, frame) => {
    const marks = [flagged.includes(frame) && FLAGGED, name !== "automatic" && Reflect.get(STATES, name)];
    marks.forEach((colour, strip) => {
      context.fillStyle = colour ? rgb(colour) : "transparent";
      context.fillRect(left - (strip + 1) * (STRIP_PIXELS + 1), top + frame * down, STRIP_PIXELS, Math.max(down, 1));
    });
    context.fillStyle = "#000b";
    if (name === "excluded") context.fillRect(left, top + frame * down, width, down);
  });
  context.save();
  context.beginPath();
  context.rect(left, top, width, height);
  context.clip();
  drawMarks(context);
  drawPlace(context);
  context.restore();
  const size = roundBelow(width / 4 / (across / scan.step.lateral));
  stroke(context, [[left + 10, top + height - 10], [left + 10 + (size * across) / scan.step.lateral, top + height - 10]], "#fff", 3);
  label(context, `${size} ${scan.unit}`, [left + 10, top + height - 17], "#fff");
}

/** @param {CanvasRenderingContext2D} context */
function drawMarks(context) {
  const closed = (/** @type {number[][]} */ points) => [...points, points[0]].map(toScreen);
  for (const { name, corners: own } of state.scan.outlines) {
    stroke(context, closed(own), "#000", 3.5);
    stroke(context, closed(own), OUTLINE, 1.5);
    const [x, y] = toScreen(own.reduce((highest, corner) => (corner[1] < highest[1] ? corner : highest)));
    label(context, name, [x + 4, Math.max(y - 5, layout().top + 13)], OUTLINE);
  }
  for (const { start_column: start, end_column: end, frame } of state.scan.calipers) {
    const [[left, y], [right]] = [Math.min(start, end), Math.max(start, end)].map((column) => toScreen([column, frame + 0.5]));
    stroke(context, [[left - 2, y], [right + 2, y]], CALIPER, 4);
  }
  if (corners.length && pointer) stroke(context, closed(shapeSoFar()), "#fff", 1.5, [4, 3]);
}

/**
 * The frame on show, with the part of it that the B-scan has in view, the pointer's column, and any range.
 * @param {CanvasRenderingContext2D} context
 */
function drawPlace(context) {
  const [{ frame }, { left, right }, { columns }] = [state.frame, crop(), state.scan.shape];
  const line = (/** @type {number[]} */ ends) => ends.map((column) => toScreen([column, frame + 0.5]));
  stroke(context, line([0, columns]), "#ffffff70", 1);
  stroke(context, line([left, right]), "#fff", 1.5);
  const [[x, y]] = line([camera.pointer?.[0] ?? -columns]);
  stroke(context, [[x, y - 6], [x, y + 6]], "#fff", 1.5);
  if (state.rangeStart === null) return;
  const [[x0, y0], [x1, y1]] = [[0, Math.min(frame, state.rangeStart)], [columns, Math.max(frame, state.rangeStart) + 1]].map(toScreen);
  context.fillStyle = "#ffffff30";
  context.fillRect(x0, y0, x1 - x0, y1 - y0);
}

function show() {
  $("above-pane").hidden = !isShown();
  $("screen-review").classList.toggle("above", isShown());
  $("above-toggle").ariaPressed = String(state.above);
  $("above-flow").hidden = !state.scan?.flow;
  if (!state.scan?.flow && $("above-kind").value === "flow") $("above-kind").value = "thickness";
  $("above-depth").hidden = !["brightness", "flow"].includes($("above-kind").value);
  $("shapes").hidden = !isDrawing();
  draw();
  return load();
}

/** Returns whether there was a shape to give up. */
export function cancelShape() {
  const wasBegun = corners.length > 0;
  corners = [];
  draw();
  return wasBegun;
}

/** @param {number[][]} points */
function finish(points) {
  cancelShape();
  addShape(state.tool, { points, from_above: true });
}

/** Ends the polygon that is being drawn. Returns whether there was one. */
export function closePolygon() {
  const isWhole = state.shape === "polygon" && corners.length >= 3;
  if (isWhole) finish(corners);
  return isWhole;
}

/** @param {MouseEvent} event */
function follow(event) {
  pointer = toScan(event);
  if (event.buttons && (!isDrawing() || event.buttons !== 1)) goTo(Math.floor(pointer[1]));
  if (!corners.length) camera.pointer = [pointer[0], 0];
  emit("drawn");
}

canvas.onpointerdown = (event) => {
  canvas.setPointerCapture(event.pointerId);
  emit("touched");
  follow(event);
  if (!isDrawing() || event.button) return;
  // A polygon ends at a click on its first corner, or at a second click on its last.
  const isAnEnd = corners.length && [corners[0], corners.at(-1)].some((corner) => pixelsApart(corner, pointer) <= CLICK_PIXELS);
  if (isAnEnd) closePolygon();
  else corners.push(pointer);
};
canvas.onpointermove = follow;
canvas.onpointerup = (event) => {
  if (state.shape !== "circle" || !corners.length) return;
  pointer = toScan(event);
  if (pixelsApart(corners[0], pointer) > CLICK_PIXELS) return finish(shapeSoFar());
  cancelShape();
  goTo(Math.floor(pointer[1]));
};
canvas.onpointercancel = cancelShape;
canvas.oncontextmenu = (event) => event.preventDefault();
$("above-kind").oninput = $("above-depth").oninput = guarded(show);
new ResizeObserver(draw).observe(canvas);
on("opened", () => ([picture, flagged, loaded, flagsLoaded] = [null, [], "", ""]));
on("opened choice", cancelShape);
on("opened choice", show);
on("overview", load);
on("overview choice", loadFlags);
on("drawn", draw);
onApp("started", () => {
  $("above-frames").replaceChildren("Frames:", ...Object.entries(FRAME_MARKS).map(([name, colour]) => {
    const key = element("i");
    key.style.background = rgb(colour);
    return element("span", {}, key, name);
  }));
});
