// The B-scan: drawing it, zooming and panning, and turning gestures on it into edits.

import { app } from "../app.js";
import { $, ask, roundBelow } from "../dom.js";
import { paintValues, stroke, surface } from "./canvas.js";
import { addCaliper, addShape, drawMarks } from "./drawing.js";
import { chosenFrames, correct, edit, emit, on, state } from "./state.js";

/** @typedef {{tool: string, points: ?number[][], frame: number, x: number, y: number, left: number, top: number, moved?: boolean}} Gesture */

const SURE = 0.5; // a line is solid where its confidence is at least this
const CLICK_PIXELS = 4;
const POINT_PIXELS = 3;
/** @type {HTMLCanvasElement} */
const canvas = $("picture");

/** A scan pixel (column, row) is drawn at (left + column * across, top + row * down). */
export const camera = { left: 0, top: 0, across: 1, down: 1, pointer: /** @type {?number[]} */ (null) };
/** @param {number} x @param {number} y */
export const toScreen = (x, y) => [camera.left + x * camera.across, camera.top + y * camera.down];
/** @param {number[]} point */
const onScreen = ([x, y]) => toScreen(x, y);
/** @param {MouseEvent} event */
const toScan = (event) => [(event.offsetX - camera.left) / camera.across, (event.offsetY - camera.top) / camera.down];

const image = document.createElement("canvas");
/** @type {?Gesture} */
let gesture = null;
/** @type {?{point: number[], frame: number}} A caliper's first end, while it waits for its second. */
let firstEnd = null;
let fitted = { shown: "", across: 1, width: 0, height: 0 };
let lastLabel = "";

export function fit() {
  if (!state.scan || !canvas.clientWidth) return;
  const { shape, step } = state.scan;
  const scale = Math.min(canvas.clientWidth / (shape.columns * step.lateral), canvas.clientHeight / (shape.rows * step.depth));
  Object.assign(camera, { across: scale * step.lateral, down: scale * step.depth });
  camera.left = (canvas.clientWidth - shape.columns * camera.across) / 2;
  camera.top = (canvas.clientHeight - shape.rows * camera.down) / 2;
  fitted = { shown: JSON.stringify([shape.rows, shape.columns, step]), across: camera.across, width: canvas.clientWidth, height: canvas.clientHeight };
  draw();
}

/** When the canvas changes size, the same point stays in its middle, at the same zoom. */
function refit() {
  if (!state.scan || !canvas.clientWidth) return;
  const [times, middle] = [camera.across / fitted.across, [(fitted.width / 2 - camera.left) / camera.across, (fitted.height / 2 - camera.top) / camera.down]];
  const { shown } = fitted;
  fit();
  if (shown !== fitted.shown) return;
  [camera.across, camera.down] = [camera.across * times, camera.down * times];
  [camera.left, camera.top] = [fitted.width / 2 - middle[0] * camera.across, fitted.height / 2 - middle[1] * camera.down];
  draw();
}

/** The (left, right) columns and the (top, bottom) rows that are on the screen. They may reach beyond the scan. */
export function crop() {
  const [left, top] = [-camera.left / camera.across, -camera.top / camera.down];
  return { left, right: left + canvas.clientWidth / camera.across, top, bottom: top + canvas.clientHeight / camera.down };
}

/** @param {number} factor */
export function zoom(factor, x = canvas.clientWidth / 2, y = canvas.clientHeight / 2) {
  const by = Math.max(0.5, Math.min((camera.across / fitted.across) * factor, 40)) * (fitted.across / camera.across);
  camera.left = x + (camera.left - x) * by;
  camera.top = y + (camera.top - y) * by;
  camera.across *= by;
  camera.down *= by;
  draw();
}

/** The columns that a line is drawn through: those on the screen, no closer than the eye can use. */
export function columnsInView() {
  const every = Math.max(Math.floor(POINT_PIXELS / camera.across), 1);
  const first = Math.max(Math.floor(-camera.left / camera.across) - 1, 0);
  const last = Math.min(Math.ceil((canvas.clientWidth - camera.left) / camera.across) + 1, state.scan.shape.columns - 1);
  return Array.from({ length: Math.ceil((last - first) / every) + 1 }, (_, at) => Math.min(first + at * every, last));
}

function paint() {
  if (!state.scan) return;
  const [black, white] = [+$("black").value, +$("white").value];
  const grey = Array.from({ length: 256 }, (_, value) => Array(3).fill((255 * (value - black)) / Math.max(white - black, 1)));
  const withVessels = [...grey.filter((_, value) => value % 2 === 0), ...app.session.vesselColours];
  const palette = state.picture.view === "flow" ? withVessels : state.picture.legend ? app.session.palette : grey;
  paintValues(image, state.picture.values, state.scan.shape.columns, palette);
  draw();
}

function draw() {
  const [context, , height] = surface(canvas);
  if (!state.scan) return;
  context.imageSmoothingEnabled = camera.across < 3;
  context.drawImage(image, camera.left, camera.top, image.width * camera.across, image.height * camera.down);
  if (state.lines) drawLines(context);
  for (const roi of state.scan.rois.filter((each) => each.frame === state.frame.frame)) {
    const [top, left, rows, columns] = roi.box;
    drawBox(context, [left, top], [left + columns, top + rows], roi.id === state.roi ? "#fff" : "#cc79a7", roi.label);
  }
  if (state.lines) drawMarks(context, toScreen);
  if (firstEnd?.frame === state.frame.frame) stroke(context, [firstEnd.point, camera.pointer].map(onScreen), "#fff", 1.6);
  if (gesture?.points) drawGesture(context, height);
  drawScaleBar(context, height);
  emit("drawn");
}

/** @param {CanvasRenderingContext2D} context */
function drawLines(context) {
  const { lines, confidence, automatic, anchors } = state.frame;
  const columns = columnsInView();
  const points = (/** @type {(?number)[]} */ depths) => columns.map((at) => (depths[at] === null ? null : toScreen(at + 0.5, depths[at])));
  for (const [name, depths] of Object.entries(lines)) {
    const [colour, whole] = [app.session.colours[name], points(depths)];
    if (automatic) stroke(context, points(automatic[name]), "#ffffff70", 1);
    if (state.picture.legend) stroke(context, whole, "#000", 4);
    const sure = columns.map((at) => confidence[name][at] >= SURE);
    stroke(context, whole.map((point, at) => (sure[at - 1] && sure[at] && sure[at + 1] ? null : point)), colour, 1.6, [2, 3]);
    stroke(context, whole.map((point, at) => (sure[at] ? point : null)), colour, 1.6);
  }
  for (const { boundary, column, depth } of anchors) {
    Object.assign(context, { fillStyle: app.session.colours[boundary], strokeStyle: "#000", lineWidth: 1.5 });
    context.beginPath();
    const [x, y] = toScreen(column + 0.5, depth);
    context.arc(x, y, 4, 0, 2 * Math.PI);
    context.fill();
    context.stroke();
  }
}

/** @param {CanvasRenderingContext2D} context @param {number[]} from @param {number[]} to @param {string} colour */
function drawBox(context, from, to, colour, label = "") {
  const [[left, top], [right, bottom]] = [from, to].map(onScreen);
  Object.assign(context, { strokeStyle: colour, fillStyle: colour, lineWidth: 1.5 });
  context.strokeRect(left, top, right - left, bottom - top);
  context.fillText(label, left + 4, bottom - 5);
}

/** @param {CanvasRenderingContext2D} context @param {number} height */
function drawGesture(context, height) {
  const { points, tool } = gesture;
  if (tool === "draw") return stroke(context, points.map(onScreen), "#fff", 1.6);
  if (tool === "roi") return drawBox(context, points[0], points.at(-1), "#fff");
  const [[start], [end]] = [points[0], points.at(-1)].map(onScreen);
  context.fillStyle = tool === "outline" ? "#ffffff30" : "#ff5a4d50";
  context.fillRect(start, 0, end - start, height);
}

/** @param {CanvasRenderingContext2D} context @param {number} height */
function drawScaleBar(context, height) {
  const perPixel = state.scan.step.lateral / camera.across;
  const size = roundBelow(130 * perPixel);
  stroke(context, [[14, height - 14], [14 + size / perPixel, height - 14]], "#fff", 3);
  context.fillStyle = "#fff";
  context.fillText(`${size} ${state.scan.unit}`, 14, height - 21);
}

export function cancelGesture() {
  gesture = firstEnd = null;
  draw();
}

/**
 * A click beside the picture is no edit.
 * @param {Gesture} gesture
 * @param {MouseEvent} event
 */
async function finish({ tool, points, frame, moved }, event) {
  const { boundary, scan } = state;
  const [x, y] = toScan(event);
  const inside = x >= 0 && x < scan.shape.columns && y >= 0 && y < scan.shape.rows;
  if (tool === "anchor" && !moved && inside) correct("anchor", { frame, boundary, points: [[x, y]] });
  if (tool === "caliper" && !moved && inside) clickCaliper([x, y], frame);
  if (!points || !moved) return;
  const ends = [points[0], points.at(-1)];
  if (tool === "draw") correct("draw", { frame, boundary, points });
  if (["erase", "no_epidermis", "outline"].includes(tool)) addShape(tool, { ...chosenFrames(), points: ends });
  if (tool === "roi") {
    const suggestions = [...new Set(state.scan.rois.map((roi) => roi.label))];
    const answer = await ask("What is this region?", { value: lastLabel, suggestions, note: "Its class, such as healthy." });
    if (!answer || !(await edit("roi", { frame, points: ends, text: answer.text }, scan))) return;
    lastLabel = answer.text;
    state.roi = scan.rois.at(-1).id;
    emit("roi");
  }
}

/**
 * A depth takes one click, and a distance two that are apart.
 * @param {number[]} point
 * @param {number} frame
 */
function clickCaliper(point, frame) {
  if (state.ends === "one") return addCaliper({ frame, points: [point] });
  const start = firstEnd?.frame === frame ? firstEnd.point : null;
  firstEnd = start ? null : { point, frame };
  if (!start) return;
  const [[x0, y0], [x1, y1]] = [start, point].map(onScreen);
  if (Math.hypot(x1 - x0, y1 - y0) > CLICK_PIXELS) addCaliper({ frame, points: [start, point] });
}

canvas.onpointerdown = (event) => {
  if (!state.scan) return;
  canvas.setPointerCapture(event.pointerId);
  emit("touched");
  const tool = event.button === 0 ? state.tool : "move";
  const points = ["move", "anchor", "caliper"].includes(tool) ? null : [toScan(event)];
  gesture = { tool, points, frame: state.frame.frame, x: event.offsetX, y: event.offsetY, left: camera.left, top: camera.top };
};

canvas.onpointermove = (event) => {
  camera.pointer = toScan(event);
  if (!gesture) return firstEnd ? draw() : emit("drawn");
  const [across, down] = [event.offsetX - gesture.x, event.offsetY - gesture.y];
  gesture.moved ||= Math.hypot(across, down) > CLICK_PIXELS;
  if (gesture.points) gesture.points.push(toScan(event));
  else if (gesture.moved) Object.assign(camera, { left: gesture.left + across, top: gesture.top + down });
  draw();
};

canvas.onpointerup = (event) => {
  const done = gesture;
  gesture = null;
  if (done) finish(done, event);
  draw();
};

canvas.onpointercancel = cancelGesture;
canvas.oncontextmenu = (event) => event.preventDefault();
canvas.onwheel = (event) => {
  event.preventDefault();
  zoom(Math.exp(-event.deltaY / (event.deltaMode ? 15 : 500)), event.offsetX, event.offsetY);
};
$("black").oninput = $("white").oninput = paint;
new ResizeObserver(refit).observe(canvas);
on("frame", paint);
on("choice", () => (state.tool === "caliper" && state.ends === "two") || (firstEnd = null));
on("edited choice roi", draw);
on("opened", () => {
  const { shape, step } = state.scan ?? {};
  gesture = firstEnd = null;
  paint();
  if (shape && fitted.shown !== JSON.stringify([shape.rows, shape.columns, step])) fit();
});
