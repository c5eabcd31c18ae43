// Starting a blinded review or an independent reading, choosing whose reading is final, and the readings' agreement.

import * as api from "../api.js";
import { app, on, restart } from "../app.js";
import { $, element, fillOptions, fillTable, guarded, length, words } from "../dom.js";

/** @typedef {{rater: string, finished: boolean, final: boolean, status: string, epidermis_um: ?number, epidermis_px: ?number}} Reading */
/** @typedef {{code: string, name: string, readings: Reading[]}} Sampled */

/** @param {string[]} codes @param {string} rater */
const makeFinal = (codes, rater) => guarded(() => api.post("readings/final", { codes, rater }).finally(load));

/** @param {Sampled} scan @param {string} rater */
function cell({ code, readings }, rater) {
  const reading = readings.find((each) => each.rater === rater);
  if (!reading || (rater && !reading.finished)) return element("td", { className: "quiet" }, reading ? "not yet read" : "");
  const value = reading.epidermis_um ?? reading.epidermis_px;
  const text = value === null ? words(reading.status) : length(value, reading.epidermis_um === null ? "px" : "µm");
  const radio = element("input", { type: "radio", name: code, checked: reading.final, onchange: makeFinal([code], rater) });
  return element("td", {}, element("label", { title: "Make this the final reading" }, radio, ` ${text}`));
}

async function load() {
  /** @type {Sampled[]} */
  const scans = await api.get("readings");
  const raters = [...new Set(scans.flatMap((scan) => scan.readings.map((reading) => reading.rater)))];
  const headings = raters.map((rater) => {
    const read = scans.filter((scan) => scan.readings.some((each) => each.rater === rater && (each.finished || !rater)));
    const onclick = makeFinal(read.map((scan) => scan.code), rater);
    return element("span", {}, `${rater || "First reading"} `, element("button", { className: "link", onclick }, "make all final"));
  });
  fillTable($("readings"), ["Epidermal thickness of", ...headings], scans, (scan) => {
    return element("tr", {}, element("td", {}, scan.name), ...raters.map((rater) => cell(scan, rater)));
  });
  $("readings").hidden = !scans.length;
  forgetAgreement();
  /** @type {Record<string, string[][]>} */
  const { measures, outlines, against } = await api.get("agreement/choices");
  fillOptions($("agreed-measure"), measures, $("agreed-measure").value || undefined);
  fillOptions($("agreed-outline"), [["", "The whole scan"], ...outlines], $("agreed-outline").value).parentElement.hidden = !outlines.length;
  fillOptions($("against"), [["", "(no column)"], ...against], $("against").value);
}

function forgetAgreement() {
  $("agreement-found").replaceChildren();
  $("agreement-links").hidden = true;
}

on("analysis", load);
on("changed edits", () => app.screen === "analysis" && (app.live.job.total ? forgetAgreement() : load()));
$("agreement").onsubmit = guarded(async () => {
  forgetAgreement();
  /** @type {string[]} */
  const found = await api.post("agreement", { against: [$("against").value].filter(Boolean), measure: $("agreed-measure").value, outline: $("agreed-outline").value });
  $("agreement-found").replaceChildren(...found.map((text) => element("li", {}, text)));
  Object.assign($("agreement-link"), { href: api.address("agreement") });
  Object.assign($("agreement-files"), { href: api.address("agreement/files"), download: `${app.session.study.name} agreement.zip` });
  $("agreement-links").hidden = false;
}, $("agreement-problem"));
$("start-blind").onclick = guarded(async () => {
  await api.post("blind");
  restart("review");
});
$("start-reading").onsubmit = guarded(async () => {
  await api.post("readings", { rater: $("rater").value, sample: Number($("sample").value) || null });
  restart("review");
});
