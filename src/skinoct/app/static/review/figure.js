// Saving what the viewer shows as a figure, which the library draws.

import * as api from "../api.js";
import { $, element, guarded } from "../dom.js";
import { state } from "./state.js";
import { crop } from "./viewer.js";

export function saveFigure() {
  $("figure-lines").checked = state.lines;
  $("figure-error").textContent = "";
  $("figure").showModal();
}

$("figure").querySelector("form").onsubmit = guarded(async () => {
  const [{ code, name }, { frame }, kind] = [state.scan, state.frame, $("figure-kind").value];
  const wanted = { ...crop(), kind, lines: $("figure-lines").checked, calipers: $("figure-calipers").checked };
  const query = new URLSearchParams(Object.entries(wanted).map(([part, value]) => [part, String(value)]));
  const href = URL.createObjectURL(await (await api.request(`scans/${code}/figures/${frame}?${query}`)).blob());
  element("a", { href, download: `${name.replace(/\.\w+$/, "")} frame ${frame}.${kind}` }).click();
  $("figure").close();
}, $("figure-error"));
