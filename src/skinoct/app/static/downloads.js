// The user's own workbook, and the coded package with a list of what is in it.

import * as api from "./api.js";
import { app, on } from "./app.js";
import { $, all, complain, counted, element, guarded, pairs, words } from "./dom.js";

const PARTS = {
  boundaries: "Boundaries", masks: "Masks", nifti: "NIfTI masks", rois: "ImageJ lines",
  maps: "Thickness maps", slabs: "Views from above", attenuation: "Attenuation maps",
};
const REVIEW = { reviewed_by: "Reviewers' names", review_notes: "Reviewers' notes" };
const SHOWN_LABELS = 12;

/** @param {HTMLElement} fieldset @param {string[][]} choices */
function offer(fieldset, choices) {
  const kept = ticked(fieldset);
  const boxes = choices.map(([value, text]) => element("label", {}, element("input", { type: "checkbox", value, checked: kept.includes(value) }), ` ${text}`));
  fieldset.replaceChildren(fieldset.querySelector("legend"), ...boxes);
}

/** @param {HTMLElement} fieldset */
const ticked = (fieldset) => all(fieldset, ":checked").map((box) => box.value);

async function load() {
  const { keepable } = await api.get("downloads");
  offer($("package-parts"), Object.entries(PARTS));
  offer($("package-keep"), [...keepable.map((/** @type {string} */ name) => [name, words(name)]), ...Object.entries(REVIEW)]);
}

function forget() {
  $("package-contents").replaceChildren();
  [$("send").disabled, $("package-state").textContent] = [true, ""];
}

/** Resolves to whether the prepared package is still the study's, and takes it away if not. */
async function isCurrent() {
  if (await api.get("package/current")) return true;
  forget();
  $("package-state").textContent = "The study has changed since the package was prepared. Prepare it again.";
  return false;
}

/**
 * Files in a folder are counted, and the rest are named.
 * @param {string[]} files
 */
function listed(files) {
  const tops = files.map((file) => file.replace(/\/.*/, "/"));
  return [...new Set(tops)].map((top) => (top.endsWith("/") ? `${top} (${counted(tops.filter((each) => each === top).length, "file")})` : top)).join(", ");
}

$("package").onsubmit = guarded(async () => {
  forget();
  const choices = { include: ticked($("package-parts")), keep: ticked($("package-keep")), mask_arms: $("mask-arms").checked };
  /** @type {{files: string[], coded: string[], kept: Record<string, string[]>, leftOut: string[], key: string, noStatistics: string}} */
  const contents = await api.post("package", choices);
  const labels = (/** @type {string[]} */ each) => `${each.slice(0, SHOWN_LABELS).join(", ")}${each.length > SHOWN_LABELS ? ", …" : ""}`;
  $("package-contents").replaceChildren(...pairs([
    ["Files", listed(contents.files)],
    ["Replaced by codes", contents.coded.map(words).join(", ")],
    ...Object.entries(contents.kept).map(([name, values]) => [`As it is: ${words(name)}`, labels(values)]),
    ["Left out", contents.leftOut.map(words).join(", ") || "nothing"],
    ...(contents.noStatistics ? [["No statistics, because", contents.noStatistics]] : []),
    ["The key, which stays here", contents.key],
  ]));
  $("send").disabled = false;
});
$("package").onchange = forget;
$("send").onclick = () => isCurrent().then((is) => is && element("a", { href: api.address("package"), download: "" }).click(), complain);
on("changed edits", () => app.screen === "downloads" && !$("send").disabled && isCurrent());
$("workbook").onclick = guarded(async () => {
  const href = URL.createObjectURL(await (await api.request("workbook")).blob());
  element("a", { href, download: `${app.session.study.name}.xlsx` }).click();
});
on("downloads", () => {
  forget();
  return load();
});
