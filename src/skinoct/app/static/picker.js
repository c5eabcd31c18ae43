// Choosing a folder on this computer. A browser's own dialog would not say where the folder is.

import * as api from "./api.js";
import { $, counted, element, guarded, tag } from "./dom.js";

let shown = "";

/** @param {string} path */
async function list(path) {
  const folder = await api.get(`folders?${new URLSearchParams({ path })}`);
  /** @param {string} to */
  const go = (to) => guarded(() => list(to), $("picker-note"));
  /** @param {{name: string, path: string, study: boolean}} each */
  const entry = (each) => element(
    "li",
    { className: "opens", onclick: go(each.path) },
    element("button", { type: "button", className: "link" }, each.name),
    each.study ? tag("accepted", "study") : "",
  );
  shown = $("picker-path").value = folder.path;
  Object.assign($("picker-up"), { hidden: !folder.parent, onclick: go(folder.parent) });
  $("picker-roots").replaceChildren(...folder.roots.map((/** @type {string} */ root) => element("button", { type: "button", onclick: go(root) }, root)));
  $("picker-list").replaceChildren(...folder.folders.map(entry), element("li"));
  $("picker-note").textContent = folder.study ? "This folder is a study." : `${counted(folder.scans, "scan file")} directly in this folder.`;
}

/**
 * Resolves to its path, or to null.
 * @param {string} question
 * @returns {Promise<?string>}
 */
export async function pickFolder(question) {
  await list(shown).catch(() => list(""));
  $("picker-title").textContent = question;
  $("picker").returnValue = "";
  $("picker").showModal();
  return new Promise((resolve) => ($("picker").onclose = () => resolve($("picker").returnValue ? shown : null)));
}

$("picker").querySelector("form").onsubmit = guarded(() => list($("picker-path").value), $("picker-note"));
$("picker-choose").onclick = guarded(async () => {
  await list($("picker-path").value);
  $("picker").close("chosen");
}, $("picker-note"));
