// The words and buttons round the viewer.

import * as api from "../api.js";
import { app, remember } from "../app.js";
import { $, all, element, length, pairs, sentence, words } from "../dom.js";
import { thicknessColumn, verdict } from "./queue.js";
import { chosenFrames, edit, emit, goTo, on, state } from "./state.js";

/** @type {Record<string, string>} */
const NAMES = { surface: "surface", stratum_corneum: "stratum corneum's lower edge", dej: "DEJ" };
const SHAPES = { circle: "drag out a circle from its centre", polygon: "click round a polygon and press Enter" };
const ENDS = { two: "Click one end, and then the other", one: "Click a point, for its depth under the surface" };
const orFromAbove = () => (state.above && state.scan.shape.frames > 1 ? `, or from above ${Reflect.get(SHAPES, state.shape)}` : "");
/** @type {Record<string, () => string>} */
const HINTS = {
  move: () => "",
  anchor: () => `Click where the ${NAMES[state.boundary]} should be`,
  draw: () => `Drag along the ${NAMES[state.boundary]}`,
  erase: () => `Drag across a span that cannot be measured${orFromAbove()}`,
  no_epidermis: () => `Drag across a wound${orFromAbove()}`,
  outline: () => (state.marks.outlines.length ? `Drag across a span${orFromAbove()}` : "Press Names… to name this study's outlines"),
  caliper: () => (state.marks.calipers.length ? Reflect.get(ENDS, state.ends) : "Press Names… to name this study's calipers"),
  roi: () => "Drag a rectangle",
};
/** @type {Record<string, string>} */
const DEEDS = {
  anchor: "corrected", draw: "drew in", erase: "marked a span of", accept: "accepted", exclude: "excluded",
  include: "included", reset: "reset", roi: "added a region to", remove_roi: "removed a region from",
  undo: "undid an edit to", redo: "redid an edit to", assign: "were given", no_epidermis: "marked a wound in",
  outline: "added an outline to", caliper: "added a caliper to", remove_mark: "removed a mark from", score: "scored",
};
/** @type {Record<string, string>} */
const DEPTHS = { as_stated: "used as it is", optical: "in air, divided by", tissue: "in skin, index" };

/** @type {Record<string, string>} */
const ORIGINS = { own: "set for this scan", listed: "from the visit log", batch: "given with its batch", file: "from the file" };

const BY_HAND = "If you can see the boundary, use Correct or Draw.";

let remembering = 0;

/** @param {import("../types.js").Edit} edit */
export function described({ who, action, frame, last_frame }) {
  return `${who} ${DEEDS[action]} ${state.scan.shape.frames > 1 && frame !== null ? framesInWords(frame, last_frame) : "the scan"}`;
}

/** @param {number} first @param {?number} last */
const framesInWords = (first, last) => (last > first ? `frames ${first} to ${last}` : `frame ${first}`);

function showEmpty() {
  const { watching, blind } = app.session;
  const idle = watching ? ["Waiting for the scanner", "Each scan is shown here as soon as it is exported."]
    : ["There is nothing to review yet", "Scans are listed here as they are measured."];
  const trouble = state.unanswered ? ["skinoct is not answering", "Nothing is wrong with this scan. It is shown as soon as skinoct answers. If its window was closed, start it again."]
    : ["This scan cannot be shown", sentence(state.problem)];
  const [title, note] = state.problem ? trouble : idle;
  $("empty").hidden = Boolean(state.scan);
  $("side").classList.toggle("idle", !state.scan);
  $("empty").querySelector("h1").textContent = title;
  $("empty").querySelector("p").textContent = note;
  $("empty-add").hidden = blind || Boolean(state.problem);
  $("empty-find").hidden = $("empty-remove").hidden = blind || !state.problem || state.unanswered;
}

function showScan() {
  showEmpty();
  const { scan } = state;
  if (!scan) return;
  Object.assign($("name"), { textContent: scan.name, title: scan.name });
  $("about").textContent = Object.entries(scan.fields).map(([name, text]) => `${words(name)} ${text}`).join("  ·  ");
  const undoes = state.acceptedBefore ? "Your acceptance of the last scan" : scan.undo ? described(scan.undo) : "";
  Object.assign($("undo"), { disabled: !undoes, title: undoes });
  Object.assign($("redo"), { disabled: !scan.redo, title: scan.redo ? described(scan.redo) : "" });
  $("frames-row").hidden = $("map-section").hidden = $("frame-actions").hidden = scan.shape.frames === 1;
  $("reach-row").hidden = !(scan.shape.frames > 1 && scan.calibration.spacing?.[2]);
  $("flow-view").hidden = !scan.flow;
  $("frame").max = String(scan.shape.frames - 1);
  $("history").replaceChildren(...scan.history.map((each) => {
    return element("li", {}, `${new Date(each.at).toLocaleString([], { dateStyle: "medium", timeStyle: "short" })}: ${described(each)}`);
  }));
  showFigures();
  showCalibration();
  showChoices();
  return showRois();
}

/**
 * A term with its declared meaning.
 * @param {string} name
 * @param {string} value
 */
function explained(name, value) {
  const { label, meaning } = app.session.columns[name];
  return [label, value, sentence(meaning)];
}

function showFigures() {
  const { scan } = state;
  const final = scan.finalOf && `The independent reading of ${scan.finalOf} is the final one, so it cannot be edited here.`;
  $("status").replaceWith(Object.assign(verdict(scan), { id: "status" }));
  $("reason").textContent = [sentence(scan.reason), final || (scan.status === "not_measurable" && BY_HAND)].filter(Boolean).join(" ");
  $("exclude").replaceChildren(scan.status === "excluded" ? "Include" : "Exclude", element("kbd", {}, "X"));
  $("find-again").hidden = !scan.flags?.includes("lines_at_old_scale") || Boolean(final);
  $("side").classList.toggle("pending", scan.pending);
  const column = thicknessColumn(scan);
  const [label, value, title] = explained(column, length(scan[column], scan.unit));
  Object.assign($("layer-name"), { textContent: label, title });
  Object.assign($("thickness"), { textContent: value, title });
  const epidermis = column.replace("stratum_corneum", "epidermis");
  $("figures").replaceChildren(...pairs([
    ...(epidermis === column ? [] : [explained(epidermis, length(scan[epidermis], scan.unit))]),
    explained("coverage", scan.coverage === null ? "–" : `${Math.round(100 * scan.coverage)}%`),
    ...(scan.dej_lost_mm ? [explained("dej_lost_mm", `${scan.dej_lost_mm.toFixed(2)} mm`)] : []),
    ...(scan.no_epidermis_width_mm ? woundFigures() : []),
    explained("confidence", scan.confidence?.toFixed(2) ?? "–"),
  ]));
}

function woundFigures() {
  const { no_epidermis_width_mm: width, no_epidermis_area_mm2: area, done, shape } = state.scan;
  const areaInWords = area === null ? (done ? "–" : "once accepted") : `${area.toFixed(3)} mm²`;
  return [explained("no_epidermis_width_mm", `${width.toFixed(2)} mm`), ...(shape.frames > 1 ? [explained("no_epidermis_area_mm2", areaInWords)] : [])];
}

function showCalibration() {
  const { calibration: { spacing, depth, index, origins }, skin } = state.scan;
  const steps = spacing?.map((step) => +step.toPrecision(4)).join(" × ");
  $("calibration").replaceChildren(...pairs([
    ["Pixel", spacing ? `${steps} µm` : "unknown", "Its size in depth, across, and between frames."],
    explained("depth_basis", `${DEPTHS[depth]}${depth === "as_stated" ? "" : ` ${index}`}`),
    explained("skin", skin || "not decided"),
  ]));
  $("origins").textContent = Object.entries(origins).map(([name, origin]) => `${app.session.options[name].label}: ${ORIGINS[origin]}.`).join("\n");
}

/** Whether each of the chosen frames has been excluded by itself. */
export function isChosenExcluded() {
  const { frame, last_frame = frame } = chosenFrames();
  return state.scan.frameStates.slice(frame, last_frame + 1).every((name) => name === "excluded");
}

function showFrame() {
  const { scan, frame } = state;
  if (!scan) return;
  $("frame").value = String(state.wanted);
  $("frame-label").textContent = `Frame ${frame.frame}: ${frame.excluded ? "excluded" : length(frame.means[state.layer], scan.unit)}`;
  const [chosen, ranged] = [chosenFrames(), state.rangeStart !== null];
  const noun = ranged ? "range" : "frame";
  Object.assign($("range"), { textContent: ranged ? `${sentence(framesInWords(chosen.frame, chosen.last_frame)).slice(0, -1)} ×` : "Start a range", ariaPressed: String(ranged) });
  Object.assign($("accept-frame"), { textContent: `Accept ${noun}`, disabled: scan.excluded });
  Object.assign($("exclude-frame"), { textContent: `${isChosenExcluded() ? "Include" : "Exclude"} ${noun}`, disabled: scan.excluded });
  $("reset").disabled = !frame.automatic && !ranged;
  const legend = state.picture.legend && `${sentence(state.picture.view).slice(0, -1)}: ${state.picture.legend}`;
  $("hint").textContent = [frame.excluded && `Excluded: ${frame.excluded}`, legend, HINTS[state.tool]()].filter(Boolean).join("  ·  ");
  clearTimeout(remembering); // Browsers limit how often the address may change.
  remembering = setTimeout(() => app.screen === "review" && remember(scan.code, frame.frame), 150);
}

async function showRois() {
  const { code, rois } = state.scan;
  const chosen = rois.find((roi) => roi.id === state.roi);
  const select = (/** @type {import("../types.js").Roi} */ roi) => {
    state.roi = roi.id;
    goTo(roi.frame);
    emit("roi");
  };
  $("roi-section").hidden = !rois.length;
  $("rois").replaceChildren(
    ...rois.map((roi) => element(
      "li",
      { className: "row" },
      element("button", { onclick: () => select(roi), ariaPressed: roi === chosen }, `${roi.label || "Region"}, frame ${roi.frame}`),
      element("button", { onclick: () => edit("remove_roi", { roi: roi.id }), ariaLabel: "Remove" }, "×"),
    )),
  );
  $("features").replaceChildren();
  if (!chosen) return;
  const features = Object.entries(await api.get(`scans/${code}/rois/${chosen.id}`));
  if (state.scan?.code !== code || state.roi !== chosen.id) return;
  $("features").replaceChildren(...pairs(features.map(([name, value]) => [words(name), value === null ? "–" : String(+value.toPrecision(4))])));
}

function showChoices() {
  for (const button of all(document, "[data-sets] button")) {
    button.ariaPressed = String(Reflect.get(state, button.parentElement.dataset.sets) === button.value);
  }
  $("picture").className = state.tool;
  showFrame();
}

on("opened edited", showScan);
on("overview", showFigures);
on("frame", showFrame);
on("roi", showRois);
on("choice", showChoices);
