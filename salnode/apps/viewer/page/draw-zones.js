// Zones, the shape that is being drawn, and the keyboard's pointer. Their points are shares of the frame.

import { SHADOW, drawLabel } from "./draw-marks.js";
import { stroke } from "./draw-regions.js";

const LOOKS = {
  ignore: { line: "#ff8a8a", fill: "#0c0f1499", dashes: [6, 5] },
  alert: { line: "#ffc247", fill: "#ffc2471c", dashes: [] },
  hold: { line: "#ffffff", fill: "#ffffff1c", dashes: [] },
};

/** `unit` is the canvas's pixels to one of the page's. */
export function drawZone(context, { points, action, name }, unit) {
  const { line, fill, dashes } = LOOKS[action];
  const corners = points.map(([x, y]) => [x * context.canvas.width, y * context.canvas.height]);
  const path = new Path2D();
  for (const corner of corners) path.lineTo(...corner);
  path.closePath();
  context.fillStyle = fill;
  context.fill(path, "evenodd");
  context.setLineDash(dashes.map((length) => length * unit));
  stroke(context, path, line, 1.5 * unit);
  context.setLineDash([]);
  if (name === undefined) return;
  const middle = [0, 1].map((axis) => corners.reduce((sum, corner) => sum + corner[axis], 0) / corners.length);
  drawLabel(context, middle, action === "ignore" ? `${name} ignored`.trim() : name, line, 10 * unit);
}

export function drawPointer(context, [x, y], unit) {
  const reach = 12 * unit;
  const path = new Path2D(`M${x * context.canvas.width - reach} ${y * context.canvas.height}h${2 * reach}m${-reach} ${-reach}v${2 * reach}`);
  stroke(context, path, SHADOW, 5 * unit);
  stroke(context, path, "#6cb8ff", 2 * unit);
}
