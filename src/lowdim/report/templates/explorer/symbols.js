// The symbols of classes, as outlines and as stamps of pixels.

const HALF_CROSS = [[0.4, 1.2], [0.4, 0.4], [1.2, 0.4], [1.2, -0.4], [0.4, -0.4], [0.4, -1.2]];
const CROSS_CORNERS = [...HALF_CROSS, ...HALF_CROSS.map(([x, y]) => [-x, -y])];
// Corners for a radius of 1, with about the circle's area.
const SYMBOL_CORNERS = {
  diamond: [[0, -1.3], [1.3, 0], [0, 1.3], [-1.3, 0]],
  square: [[-0.9, -0.9], [0.9, -0.9], [0.9, 0.9], [-0.9, 0.9]],
  "triangle-up": [[0, -1.3], [1.3, 1], [-1.3, 1]],
  "triangle-down": [[0, 1.3], [1.3, -1], [-1.3, -1]],
  cross: CROSS_CORNERS,
  x: CROSS_CORNERS.map(([x, y]) => [(x - y) * Math.SQRT1_2, (x + y) * Math.SQRT1_2]),
};
const SYMBOL_REACH = 1.3; // no corner is further out along an axis, in radii

function pathThrough(corners) {
  const path = new Path2D();
  for (const [x, y] of corners) path.lineTo(x, y);
  path.closePath();
  return path;
}

function symbolPath(symbol, x, y, radius) {
  const corners = SYMBOL_CORNERS[symbol];
  if (corners) return pathThrough(corners.map(([u, v]) => [x + u * radius, y + v * radius]));
  const circle = new Path2D();
  circle.arc(x, y, radius, 0, 2 * Math.PI);
  return circle;
}

// The pixels that a symbol covers, as offsets in an image `stride` wide, with weights out of 256.
function stampOf(symbol, radius, opacity, stride) {
  const reach = Math.ceil(radius * SYMBOL_REACH);
  const side = 2 * reach + 1;
  const pen = new OffscreenCanvas(side, side).getContext("2d", { willReadFrequently: true });
  pen.fill(symbolPath(symbol, side / 2, side / 2, radius));
  const { data } = pen.getImageData(0, 0, side, side);
  const offsets = [];
  const weights = [];
  for (let pixel = 0; pixel < side * side; pixel++) {
    const cover = data[4 * pixel + 3] / 255;
    if (cover < 0.1) continue;
    offsets.push((Math.floor(pixel / side) - reach) * stride + (pixel % side) - reach);
    weights.push(Math.round(256 * cover * opacity));
  }
  return { offsets: Int32Array.from(offsets), weights: Int32Array.from(weights) };
}
