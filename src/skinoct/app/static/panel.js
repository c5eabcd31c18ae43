// The words and buttons round the viewer.

import * as api from "./api.js";
import { $, element, length, pairs, sentence, words } from "./dom.js";
import { verdict } from "./queue.js";
import { complain, edit, emit, goTo, on, state } from "./state.js";

const NAMES = { surface: "surface", stratum_corneum: "stratum corneum's lower edge", dej: "DEJ" };
const HINTS = {
  move: () => "",
  anchor: () => `Click where the ${NAMES[state.boundary]} should be`,
  draw: () => `Drag along the ${NAMES[state.boundary]}`,
  erase: () => "Drag across a span that cannot be measured",
  roi: () => "Drag a rectangle",
};
const DEEDS = {
  anchor: "corrected", draw: "drew in", erase: "marked a span of", accept: "accepted", exclude: "excluded",
  include: "included", reset: "reset", roi: "added a region to", remove_roi: "removed a region from",
  undo: "undid an edit to", redo: "redid an edit to",
};

let remembering;

function showEmpty() {
  const idle = state.session.watching ? ["Waiting for the scanner", "Each scan is shown here as soon as it is exported."]
    : ["Drop scans here", `They stay on this computer. ${sentence(state.session.folder && `results go in ${state.session.folder}`)}`];
  const [title, note] = state.problem ? ["This scan cannot be shown", sentence(state.problem)] : idle;
  $("empty").hidden = Boolean(state.scan);
  $("side").classList.toggle("idle", !state.scan);
  $("empty").querySelector("h1").textContent = title;
  $("empty").querySelector("p").textContent = note;
  $("empty").querySelector("button").hidden = Boolean(state.problem);
}

function showScan() {
  showEmpty();
  const { scan } = state;
  if (!scan) return;
  const volume = scan.shape.frames > 1;
  $("name").textContent = scan.name;
  $("about").textContent = Object.entries(scan.fields).map(([name, text]) => `${words(name)} ${text}`).join("  ·  ");
  Object.assign($("status"), { textContent: words(verdict(scan)), className: `tag ${verdict(scan)}` });
  $("reason").textContent = sentence(scan.reason);
  $("exclude").replaceChildren(scan.status === "excluded" ? "Include" : "Exclude", element("kbd", {}, "X"));
  [$("undo").disabled, $("redo").disabled] = [!(scan.undo || state.acceptedBefore), !scan.redo];
  $("frames-row").hidden = $("map-section").hidden = $("frame-actions").hidden = !volume;
  $("frame").max = scan.shape.frames - 1;
  $("history").replaceChildren(
    ...scan.history.map(({ who, at, action, frame }) => {
      const what = `${who} ${DEEDS[action]} ${volume && frame !== null ? `frame ${frame}` : "the scan"}`;
      return element("li", {}, `${new Date(at).toLocaleString([], { dateStyle: "short", timeStyle: "short" })}: ${what}`);
    }),
  );
  showThickness();
  showFrame();
  showRois();
}

function showThickness() {
  const { scan, overview } = state;
  $("thickness").textContent = length(overview ? overview.mean : (scan.epidermis_um ?? scan.epidermis_px), scan.unit);
}

function showFrame() {
  const { scan, frame } = state;
  if (!scan) return;
  $("frame").value = state.wanted;
  $("frame-label").textContent = `Frame ${frame.frame}: ${frame.excluded ? "excluded" : length(frame.mean, scan.unit)}`;
  $("exclude-frame").textContent = frame.excluded ? "Include frame" : "Exclude frame";
  $("reset").disabled = !frame.automatic;
  const legend = state.picture.legend && `Attenuation: ${state.picture.legend}`;
  $("hint").textContent = [frame.excluded && `Excluded: ${frame.excluded}`, legend, HINTS[state.tool]()].filter(Boolean).join("  ·  ");
  clearTimeout(remembering); // Browsers limit how often the address may change.
  remembering = setTimeout(() => history.replaceState(null, "", `#${scan.code}/${frame.frame}`), 150);
}

async function showRois() {
  const { code, rois } = state.scan;
  const chosen = rois.find((roi) => roi.id === state.roi);
  const select = (roi) => {
    state.roi = roi.id;
    goTo(roi.frame);
    emit("roi");
  };
  $("roi-section").hidden = !rois.length;
  $("rois").replaceChildren(
    ...rois.map((roi) => element(
      "li",
      { className: "row" },
      element("button", { onclick: () => select(roi), ariaPressed: roi === chosen }, `${roi.label}, frame ${roi.frame}`),
      element("button", { onclick: () => edit("remove_roi", { roi: roi.id }), ariaLabel: "Remove" }, "×"),
    )),
  );
  $("features").replaceChildren();
  if (!chosen) return;
  try {
    const features = Object.entries(await api.get(`scans/${code}/rois/${chosen.id}`));
    if (state.scan?.code !== code || state.roi !== chosen.id) return;
    $("features").replaceChildren(...pairs(features.map(([name, value]) => [name, value === null ? "–" : +value.toPrecision(4)])));
  } catch (error) {
    complain(error);
  }
}

function showChoices() {
  for (const button of document.querySelectorAll("[data-sets] button")) {
    button.ariaPressed = state[button.parentElement.dataset.sets] === button.value;
  }
  $("picture").className = state.tool;
  showFrame();
}

on("opened edited", showScan);
on("overview", showThickness);
on("frame", showFrame);
on("roi", showRois);
on("choice", showChoices);
