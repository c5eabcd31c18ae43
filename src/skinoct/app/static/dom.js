// Small helpers for the page. Text always goes in as text, never as markup.

export const $ = (id) => document.getElementById(id);
export const words = (name) => name.replaceAll("_", " ");
export const sentence = (text) => (text ? `${text[0].toUpperCase()}${text.slice(1)}.` : "");
export const length = (value, unit) => (value == null ? "–" : `${value.toFixed(1)} ${unit}`);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function pairs(entries) {
  return entries.flatMap(([term, value]) => [element("dt", { title: term }, term), element("dd", {}, value)]);
}

/** Shows a message, and returns its element. News stays until it is removed. */
export function tell(text, news = false) {
  const message = element("p", { className: news ? "news" : "", onclick: () => message.remove() }, text);
  $("messages").append(message);
  if (!news) setTimeout(() => message.remove(), 10000);
  return message;
}

/** Resolves to the answer, or to null if the question was cancelled. */
export function ask(question, { value = "", note = "", suggestions = [], required = true } = {}) {
  const dialog = $("ask");
  const input = Object.assign(dialog.querySelector("input"), { value, required });
  dialog.querySelector("h2").textContent = question;
  dialog.querySelector("p").textContent = note;
  $("suggestions").replaceChildren(...suggestions.map((text) => element("option", { value: text })));
  $("cancel").onclick = () => dialog.close();
  dialog.returnValue = "";
  dialog.showModal();
  input.select();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue === "ok" ? input.value.trim() : null);
  });
}

/** A cleared context that draws in CSS pixels, with the canvas's width and height in those. */
export function surface(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const [wide, high] = [width, height].map((size) => Math.round(size * devicePixelRatio));
  if (canvas.width !== wide || canvas.height !== high) Object.assign(canvas, { width: wide, height: high });
  const context = canvas.getContext("2d");
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, width, height);
  Object.assign(context, { font: "11px system-ui, sans-serif", lineJoin: "bevel", textAlign: "left" });
  return [context, width, height];
}

/** Strokes through `points`, lifting the pen at each null. */
export function stroke(context, points, strokeStyle, lineWidth, dash = []) {
  Object.assign(context, { strokeStyle, lineWidth });
  context.setLineDash(dash);
  context.beginPath();
  points.forEach((point, at) => point && (points[at - 1] ? context.lineTo(...point) : context.moveTo(...point)));
  context.stroke();
  context.setLineDash([]);
}

/** A canvas of 8-bit `values`, each drawn in its [red, green, blue] of `palette`. A `spare` of that size is reused. */
export function coloured(values, width, height, palette, spare = null) {
  const canvas = spare?.width === width && spare.height === height ? spare : new OffscreenCanvas(width, height);
  canvas.image ??= new ImageData(width, height);
  const table = new Uint32Array(new Uint8ClampedArray(palette.flatMap((colour) => [...colour, 255])).buffer);
  const pixels = new Uint32Array(canvas.image.data.buffer);
  for (let at = 0; at < pixels.length; at++) pixels[at] = table[values[at]];
  canvas.getContext("2d", { alpha: false }).putImageData(canvas.image, 0, 0);
  return canvas;
}

/** The largest of 1, 2 or 5 times a power of ten that is no more than `value`. */
export function roundBelow(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [5, 2, 1].find((factor) => factor * power <= value * 1.000001);
}
