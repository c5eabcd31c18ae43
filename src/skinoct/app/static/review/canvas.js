// Drawing on a canvas.

/**
 * A cleared context that draws in CSS pixels, with the canvas's width and height in those.
 * @param {HTMLCanvasElement} canvas
 * @returns {[CanvasRenderingContext2D, number, number]}
 */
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

/**
 * Strokes through `points`, lifting the pen at each null.
 * @param {CanvasRenderingContext2D} context
 * @param {(?number[])[]} points
 * @param {string} strokeStyle
 * @param {number} lineWidth
 * @param {number[]} dash
 */
export function stroke(context, points, strokeStyle, lineWidth, dash = []) {
  Object.assign(context, { strokeStyle, lineWidth });
  context.setLineDash(dash);
  context.beginPath();
  points.forEach((point, at) => point && context[points[at - 1] ? "lineTo" : "moveTo"](point[0], point[1]));
  context.stroke();
  context.setLineDash([]);
}

/** @type {WeakMap<HTMLCanvasElement, ImageData>} */
const buffers = new WeakMap();

/**
 * Paints `canvas` with 8-bit `values`, each in its [red, green, blue] of `palette`.
 * @param {HTMLCanvasElement} canvas
 * @param {ArrayLike<number>} values
 * @param {number} width
 * @param {number[][]} palette
 */
export function paintValues(canvas, values, width, palette) {
  const height = values.length / width;
  if (!buffers.has(canvas) || canvas.width !== width || canvas.height !== height) {
    buffers.set(Object.assign(canvas, { width, height }), new ImageData(width, height));
  }
  const table = new Uint32Array(new Uint8ClampedArray(palette.flatMap((colour) => [...colour, 255])).buffer);
  const pixels = new Uint32Array(buffers.get(canvas).data.buffer);
  for (let at = 0; at < pixels.length; at++) pixels[at] = table[values[at]];
  canvas.getContext("2d", { alpha: false }).putImageData(buffers.get(canvas), 0, 0);
}
