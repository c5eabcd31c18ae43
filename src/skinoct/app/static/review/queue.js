// The list of scans, with its filters.

import { $, element, fillLazily, length, tag, words } from "../dom.js";
import { emit, on, open, state } from "./state.js";

/** @typedef {import("../types.js").QueueRow} QueueRow */

/** @type {QueueRow[]} */
let shown = [];
/** @type {(index: number) => void} */
let reach = () => {};

/**
 * A volume in which only some frames were looked at is still to do, and no review hides that a scan has no thickness.
 * @param {QueueRow} row
 */
export function verdict({ status, review, done }) {
  if (status === "excluded" || review === "automatic") return tag(status);
  if (status === "not_measurable") return tag(status, `${done ? "reviewed, " : ""}no thickness`);
  return tag(review, done || review === "partly_accepted" ? words(review) : `partly ${review}`);
}

/**
 * The column of the thickness that stands for a scan.
 * @param {QueueRow} row
 */
export function thicknessColumn(row) {
  const layers = row.skin === "thick" ? ["stratum_corneum", "epidermis"] : ["epidermis", "stratum_corneum"];
  return layers.flatMap((layer) => [`${layer}_um`, `${layer}_px`]).find((name) => row[name] != null) ?? "epidermis_um";
}

/** @param {QueueRow} row */
function matches(row) {
  const [filter, search] = [$("filter").value, $("search").value.toLowerCase()];
  const text = [row.name, words(row.flags ?? ""), ...Object.values(row.fields)].join(" ").toLowerCase();
  const kind = filter === "todo" ? !row.done : !filter || [row.status, row.review].includes(filter);
  return kind && search.split(" ").every((word) => text.includes(word));
}

/** @param {QueueRow} row */
function entry(row) {
  const column = thicknessColumn(row);
  const thickness = `${column.startsWith("stratum") ? "SC " : ""}${length(row[column], column.endsWith("px") ? "px" : "µm")}`;
  const design = ["subject", "visit", "side", "site"].map((name) => row.fields[name]);
  const note = [words(row.flags?.replaceAll(" ", ", ").replace("dej_", "DEJ_") || "") || row.reason, ...design].filter(Boolean).join(" · ");
  return element(
    "li",
    { id: `scan-${row.code}`, onclick: () => pick(row.code) },
    element("span", { title: row.name }, row.name),
    verdict(row),
    element("span", { className: "quiet", title: note }, [!(row.pending || thickness.endsWith("–")) && thickness, note].filter(Boolean).join(" · ")),
  );
}

/** @param {string} code */
function pick(code) {
  state.acceptedBefore = null;
  emit("touched");
  return code === state.code && !state.problem ? null : open(code);
}

function list() {
  shown = state.queue.filter(matches);
  reach = fillLazily($("queue"), $("queue"), shown, entry);
  mark();
}

function mark() {
  $("queue").querySelector("[aria-current=true]")?.removeAttribute("aria-current");
  $(`scan-${state.code}`)?.setAttribute("aria-current", "true");
  const done = state.queue.filter((row) => row.done);
  const without = done.filter((row) => row.status === "not_measurable").length;
  $("progress").textContent = state.queue.length ? `${done.length} of ${state.queue.length} done${without ? `, ${without} with no thickness` : ""}` : "";
}

/** @param {number} by */
export function step(by) {
  const next = shown[shown.findIndex((row) => row.code === state.code) + by];
  return next && pick(next.code);
}

$("filter").onchange = $("search").oninput = list;
on("queue", list);
on("selected", () => {
  reach(shown.findIndex((row) => row.code === state.code));
  mark();
  $(`scan-${state.code}`)?.scrollIntoView({ block: "nearest" });
});
on("edited overview", () => {
  for (const code of [state.scan?.code, state.acceptedBefore?.code]) {
    const row = state.queue.find((each) => each.code === code);
    if (row) $(`scan-${code}`)?.replaceWith(entry(row));
  }
  mark();
});
