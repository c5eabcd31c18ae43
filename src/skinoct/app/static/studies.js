// The first screen: start a study, or open one.

import * as api from "./api.js";
import { on, restart } from "./app.js";
import { $, counted, element, guarded, tag, tell } from "./dom.js";
import { pickFolder } from "./picker.js";

/** @param {?string} folder */
async function open(folder) {
  if (folder) restart("", (await api.post("studies/open", { folder })).id);
}

/** @param {{name: string, folder: string, changed: number, waiting: number}} study */
function entry({ name, folder, changed, waiting }) {
  return element(
    "li",
    { className: "opens", onclick: guarded(() => open(folder)) },
    element("span", {}, element("button", { className: "link" }, name), element("small", {}, folder)),
    waiting ? tag("flagged", `${counted(waiting, "scan")} to measure`)
      : element("span", { className: "quiet fixed" }, new Date(changed).toLocaleDateString([], { dateStyle: "medium" })),
  );
}

on("studies", async () => {
  const { recent, place } = await api.get("studies");
  $("new-place").textContent ||= place;
  $("recent").replaceChildren(...recent.map(entry));
  if (!recent.length) $("recent").append(element("li", { className: "quiet" }, "The studies that you open will be listed here."));
});
$("new-study").onsubmit = guarded(async () => {
  restart("scans", (await api.post("studies", { name: $("new-name").value, place: $("new-place").textContent })).id);
});
$("example").onclick = guarded(async () => {
  tell("Simulating the scans. This takes a few seconds.", true);
  restart("scans", (await api.post("studies/example", { place: $("new-place").textContent })).id);
});
$("change-place").onclick = guarded(async () => {
  $("new-place").textContent = (await pickFolder("Where should the study be kept?")) ?? $("new-place").textContent;
});
$("open-other").onclick = guarded(async () => open(await pickFolder("Which folder is the study?")));
