// A point for each scan, by visit and arm. A click on one opens its scan.

import { show } from "../app.js";
import { $, element, roundBelow, sentence } from "../dom.js";

// Okabe and Ito's palette, which stays distinct with any colour vision.
const COLOURS = ["#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#f0e442", "#d55e00", "#0072b2", "#bbbbbb"];
const [HEIGHT, LEFT, TOP, BOTTOM] = [320, 64, 12, 28];
const MOST_LABELS = 14;

/** @param {string} name @param {Record<string, string | number>} attributes @param {...(string | Node)} children */
function shape(name, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, String(value));
  made.append(...children);
  return made;
}

/**
 * Those of a column's labels that are in use, in the order of the analysis plan. An empty one comes last.
 * @param {import("../types.js").Column | undefined} column
 * @param {string[]} labels
 */
function levels(column, labels) {
  const used = new Set(labels);
  return [...new Set([...(column?.levels ?? []).map(String), ...labels.filter(Boolean), ""])].filter((label) => used.has(label));
}

/** @param {import("../types.js").Table} table @param {number[]} shown @param {number[]} chosen The three columns' indices. */
export function drawPlot({ columns, codes, rows }, shown, [measure, along, colour]) {
  const copyOf = columns.findIndex((column) => column.name === "duplicate_of");
  const points = shown.filter((row) => typeof rows[row][measure] === "number" && !rows[row][copyOf]).map((row) => ({
    row, value: Number(rows[row][measure]), place: String(rows[row][along] ?? ""), arm: String(rows[row][colour] ?? ""),
  }));
  const [places, arms] = [levels(columns[along], points.map((point) => point.place)), levels(columns[colour], points.map((point) => point.arm))];
  const note = "Each point is a scan: click it to open it. A bar is the mean of its scans, and is not the study's statistics.";
  $("plot-meaning").textContent = points.length ? `${sentence(columns[measure].meaning)} ${note}` : "There is nothing to plot yet.";
  $("plot-legend").replaceChildren(...(colour < 0 ? [] : arms.slice(0, COLOURS.length)).map((arm, at) => {
    const swatch = element("i");
    swatch.style.background = COLOURS[at];
    return element("span", {}, swatch, arm || "not given");
  }));
  $("plot").replaceChildren();
  if (!points.length) return;

  const width = $("plot-meaning").clientWidth;
  const [least, most] = [Math.min, Math.max].map((end) => points.reduce((found, point) => end(found, point.value), points[0].value));
  const tick = roundBelow((most - least || Math.abs(most) || 1) / 4);
  const [low, high] = [Math.ceil(least / tick - 1.01), Math.floor(most / tick + 1.01)];
  const y = (/** @type {number} */ value) => TOP + ((HEIGHT - TOP - BOTTOM) * (high - value / tick)) / (high - low);
  const slot = (width - LEFT) / places.length;
  const lane = Math.min((0.8 * slot) / arms.length, 110);
  const svg = shape("svg", { width, height: HEIGHT, role: "img", "aria-label": columns[measure].heading });
  for (let step = low; step <= high; step++) {
    svg.append(shape("path", { d: `M${LEFT} ${y(step * tick)}H${width}`, stroke: "#2d343f" }));
    svg.append(shape("text", { x: LEFT - 8, y: y(step * tick) + 4, "text-anchor": "end" }, String(+(step * tick).toPrecision(6))));
  }
  svg.append(shape("text", { transform: `translate(12 ${HEIGHT / 2}) rotate(-90)`, "text-anchor": "middle" }, columns[measure].heading));
  places.forEach((place, at) => {
    const centre = LEFT + (at + 0.5) * slot;
    if (at % Math.ceil(places.length / MOST_LABELS) === 0) svg.append(shape("text", { x: centre, y: HEIGHT - 6, "text-anchor": "middle" }, place || (along < 0 ? "" : "not given")));
    const here = points.filter((point) => point.place === place);
    for (const arm of new Set(here.map((point) => point.arm))) {
      const own = here.filter((point) => point.arm === arm);
      const [x, fill] = [centre + (arms.indexOf(arm) - (arms.length - 1) / 2) * lane, COLOURS[Math.min(arms.indexOf(arm), COLOURS.length - 1)]];
      const mean = own.reduce((sum, point) => sum + point.value, 0) / own.length;
      svg.append(shape("path", { d: `M${x - 0.42 * lane} ${y(mean)}h${0.84 * lane}`, stroke: fill, "stroke-width": 2.5 }));
      own.forEach(({ row, value }, count) => {
        const aside = (((count * 0.618 + 0.5) % 1) - 0.5) * 0.66 * lane;
        const title = shape("title", {}, `${rows[row][0]}: ${value.toFixed(columns[measure].digits)}`);
        const size = points.length > 600 ? 2.5 : 4.5;
        svg.append(shape("circle", { cx: x + aside, cy: y(value), r: size, fill, "fill-opacity": 0.7, "data-code": codes[row] }, title));
      });
    }
  });
  $("plot").append(svg);
}

$("plot").onclick = (event) => {
  const { code } = /** @type {SVGElement} */ (event.target).dataset;
  if (code) show("review", code);
};
