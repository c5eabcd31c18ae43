// Outlines, calipers and wounds on the B-scan: making them into edits, and drawing them.

import { $, length, tell } from "../dom.js";
import { stroke } from "./canvas.js";
import { edit, state } from "./state.js";

export const [OUTLINE, CALIPER, WOUND] = ["#ffffff", "#ff8ae0", "#c9a0ff"];
const TICK_PIXELS = 5;

/** The name that a new outline or caliper gets. If the study has none, the user is told so. */
function chosenName() {
  if (!$("mark-name").value) tell("This study has no name for that yet. Press Names… to give it one.");
  return $("mark-name").value;
}

/** @param {string} tool @param {object} place A span in some frames, or a polygon from above. */
export function addShape(tool, place) {
  if (tool !== "outline") edit(tool, place);
  else if (chosenName()) edit(tool, { ...place, name: chosenName() });
}

/** @param {object} place Its frame and its points. */
export const addCaliper = (place) => chosenName() && edit("caliper", { ...place, name: chosenName() });

/** @param {import("../types.js").Caliper} caliper */
export const caliperLength = (caliper) => length(state.scan.unit === "px" ? caliper.length_px : caliper.length_um, state.scan.unit);

/**
 * Writes on a picture, with a dark edge so that it can be read on any grey.
 * @param {CanvasRenderingContext2D} context
 * @param {string} text
 * @param {number[]} place
 * @param {string} fillStyle
 */
export function label(context, text, [x, y], fillStyle) {
  Object.assign(context, { fillStyle, strokeStyle: "#000", lineWidth: 3 });
  context.strokeText(text, x, y);
  context.fillText(text, x, y);
}

/**
 * The start and the end of each span in which a polygon from above crosses a frame.
 * @param {number[][]} corners
 * @param {number} frame
 */
function spansIn(corners, frame) {
  const line = frame + 0.5;
  const crossings = corners.flatMap(([x0, y0], at) => {
    const [x1, y1] = corners.at(at - 1);
    return y0 <= line === y1 <= line ? [] : [x0 + ((line - y0) * (x1 - x0)) / (y1 - y0)];
  }).sort((one, other) => one - other);
  return crossings.flatMap((start, at) => (at % 2 ? [] : [[start, crossings[at + 1]]]));
}

/** @param {CanvasRenderingContext2D} context @param {(x: number, y: number) => number[]} toScreen */
export function drawMarks(context, toScreen) {
  const { scan, frame } = state;
  /** @param {number[]} span @param {string} name @param {string} colour @param {number} place */
  const drawSpan = (span, name, colour, place) => {
    const [start, end] = span.map((column) => Math.max(0, Math.min(column, scan.shape.columns)));
    const [[left, top], [right, bottom]] = [toScreen(start, 0), toScreen(end, scan.shape.rows)];
    for (const x of [left, right]) stroke(context, [[x, top], [x, bottom]], colour, 1, [5, 4]);
    label(context, name, [Math.max(left, 0) + 5, Math.min(bottom, context.canvas.clientHeight - 34) - 6 - 13 * place], colour);
  };
  for (const { name, corners } of scan.outlines) {
    for (const span of spansIn(corners, frame.frame)) drawSpan(span, name, OUTLINE, 0);
  }
  for (const span of frame.bare) drawSpan(span, "no epidermis", WOUND, 1);
  for (const caliper of scan.calipers.filter((drawn) => drawn.frame === frame.frame)) {
    const [[x0, y0], [x1, y1]] = [toScreen(caliper.start_column, caliper.start_row ?? caliper.end_row), toScreen(caliper.end_column, caliper.end_row)];
    const angle = Math.atan2(y1 - y0, x1 - x0);
    const [across, down] = [TICK_PIXELS * Math.sin(angle), -TICK_PIXELS * Math.cos(angle)];
    const ticks = [[x0, y0], [x1, y1]].flatMap(([x, y]) => [null, [x - across, y - down], [x + across, y + down]]);
    stroke(context, [[x0, y0], [x1, y1], ...ticks], CALIPER, 1.6);
    label(context, caliperLength(caliper), [(x0 + x1) / 2 + 7, (y0 + y1) / 2 - 4], CALIPER);
  }
}
