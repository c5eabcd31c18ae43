// The list of scans, with its filters.

import { $, element, length, words } from "./dom.js";
import { emit, on, open, state } from "./state.js";

let shown = [];

const reviewed = (row) => row.status === "excluded" || ["accepted", "corrected"].includes(row.review);
export const verdict = (row) => (row.status === "excluded" || row.review === "automatic" ? row.status : row.review);

function matches(row) {
  const [filter, search] = [$("filter").value, $("search").value.toLowerCase()];
  const text = [row.name, words(row.flags ?? ""), ...Object.values(row.fields)].join(" ").toLowerCase();
  const kind = filter === "todo" ? !reviewed(row) : !filter || [row.status, row.review].includes(filter);
  return kind && search.split(" ").every((word) => text.includes(word));
}

function entry(row) {
  const thickness = row.epidermis_um == null ? length(row.epidermis_px, "px") : length(row.epidermis_um, "µm");
  const note = words(row.flags?.replaceAll(" ", ", ") || "") || row.reason || Object.values(row.fields).join(" · ");
  return element(
    "li",
    { id: `scan-${row.code}`, onclick: () => pick(row.code) },
    element("span", { title: row.name }, row.name),
    element("span", { className: `tag ${verdict(row)}` }, words(verdict(row))),
    element("span", { className: "quiet" }, note),
    element("span", { className: "quiet" }, thickness),
  );
}

function pick(code) {
  state.acceptedBefore = null;
  emit("touched");
  return code === state.code && !state.problem ? null : open(code);
}

function list() {
  shown = state.queue.filter(matches);
  $("queue").replaceChildren(...shown.map(entry));
  mark();
}

function mark() {
  $("queue").querySelector("[aria-current=true]")?.removeAttribute("aria-current");
  $(`scan-${state.code}`)?.setAttribute("aria-current", "true");
  $("progress").textContent = state.queue.length ? `${state.queue.filter(reviewed).length} of ${state.queue.length} done` : "";
}

/** The list keeps its order while it is worked through, so the next scan is the one under this one. */
export function step(by) {
  const next = shown[shown.findIndex((row) => row.code === state.code) + by];
  return next && pick(next.code);
}

$("filter").onchange = $("search").oninput = list;
on("queue", list);
on("selected", () => {
  mark();
  $(`scan-${state.code}`)?.scrollIntoView({ block: "nearest" });
});
on("edited overview", () => {
  const row = state.queue.find((each) => each.code === state.scan?.code);
  if (!row) return;
  if (state.overview) row[state.scan.unit === "px" ? "epidermis_px" : "epidermis_um"] = state.overview.mean;
  $(`scan-${row.code}`)?.replaceWith(entry(row));
  mark();
});
