// The layers made of lines and labels: contours, ignore zones, trails, the numbered path and the gaze.

import { css, trackColour } from "./colours.js";
import { stroke } from "./draw-regions.js";
import { layers } from "./layers.js";

const SHADOW = "#000000a0";

/** `unit` is the canvas's pixels to one of the page's. */
export function drawMarks(context, frame, trails, zones, unit) {
  const [wide, high] = [context.canvas.width / frame.width, context.canvas.height / frame.height];
  const place = ({ x, y }) => [(x + 0.5) * wide, (y + 0.5) * high];
  const radius = (context.canvas.width / unit < 480 ? 9 : 12) * unit;
  Object.assign(context, { font: `600 ${radius * 1.1}px system-ui, sans-serif`, textAlign: "center", textBaseline: "middle" });

  if (layers.contours) drawContours(context, frame, place, unit);
  for (const zone of zones) drawZone(context, zone, unit);
  if (layers.trails) for (const [id, trail] of trails) drawTrail(context, trail.map(place), trackColour(id), unit);
  const stops = frame.path.map(place);
  if (layers.path) stops.slice(1).forEach((stop, before) => drawArrow(context, stops[before], stop, radius, unit));
  if (layers.gaze && frame.gaze) drawGaze(context, place(frame.gaze), radius, unit);
  const lastFirst = [...frame.path.entries()].reverse();
  if (layers.ids) for (const [rank, { id }] of lastFirst) drawId(context, stops[rank], id, radius);
  if (layers.path) for (const [rank, { id }] of lastFirst) drawNumber(context, stops[rank], rank + 1, trackColour(id), radius, unit);
}

function drawContours(context, { points, contour_lengths }, place, unit) {
  const path = new Path2D();
  let at = 0;
  for (const length of contour_lengths) {
    for (let step = 0; step < length; step++, at += 2) {
      path[step ? "lineTo" : "moveTo"](...place({ x: points[at], y: points[at + 1] }));
    }
  }
  stroke(context, path, "#5cffd0", 1.5 * unit);
}

function drawZone(context, [x, y, wide, high], unit) {
  const { width, height } = context.canvas;
  const path = new Path2D();
  path.rect(x * width, y * height, wide * width, high * height);
  context.fillStyle = "#0c0f1499";
  context.fill(path);
  context.setLineDash([6 * unit, 5 * unit]);
  stroke(context, path, "#ff7a7a", 1.5 * unit);
  context.setLineDash([]);
  context.fillStyle = "#ffb4b4";
  context.fillText("ignored", (x + wide / 2) * width, (y + high / 2) * height, wide * width);
}

function drawTrail(context, points, colour, unit) {
  const [tail, head] = [points[0], points.at(-1)];
  const fading = context.createLinearGradient(...tail, ...head);
  fading.addColorStop(0, css(colour, 0.15));
  fading.addColorStop(1, css(colour, 0.9));
  const path = new Path2D();
  for (const point of points) path.lineTo(...point);
  stroke(context, path, fading, 3 * unit);
}

function drawArrow(context, [fromX, fromY], [toX, toY], radius, unit) {
  const gap = radius + 4 * unit;
  const tip = Math.hypot(toX - fromX, toY - fromY) - gap;
  if (tip < gap + 6 * unit) return;
  const path = new Path2D(`M${gap} 0H${tip}m${-8 * unit} ${-5 * unit}L${tip} 0l${-8 * unit} ${5 * unit}`);
  context.save();
  context.translate(fromX, fromY);
  context.rotate(Math.atan2(toY - fromY, toX - fromX));
  stroke(context, path, SHADOW, 3.5 * unit);
  stroke(context, path, "#fff", 1.5 * unit);
  context.restore();
}

function drawGaze(context, [x, y], radius, unit) {
  const path = new Path2D();
  const [far, near] = [2 * radius, 1.2 * radius];
  for (const [across, down] of [[1, 1], [1, -1], [-1, 1], [-1, -1]]) {
    path.moveTo(x + across * far, y + down * near);
    path.lineTo(x + across * far, y + down * far);
    path.lineTo(x + across * near, y + down * far);
  }
  stroke(context, path, SHADOW, 5 * unit);
  stroke(context, path, "#fff", 2.5 * unit);
}

function drawNumber(context, [x, y], number, colour, radius, unit) {
  const path = new Path2D();
  path.arc(x, y, radius, 0, 2 * Math.PI);
  stroke(context, path, SHADOW, 4 * unit);
  context.fillStyle = css(colour);
  context.fill(path);
  context.fillStyle = "#14100a";
  context.fillText(number, x, y + unit);
}

function drawId(context, [x, y], id, radius) {
  const text = `#${id}`;
  const width = context.measureText(text).width + radius;
  const middle = y + (y + 4 * radius > context.canvas.height ? -3 : 3) * radius;
  context.beginPath();
  context.roundRect(x - width / 2, middle - 0.75 * radius, width, 1.5 * radius, radius / 2);
  context.fillStyle = "#0c0f14cc";
  context.fill();
  context.fillStyle = css(trackColour(id));
  context.fillText(text, x, middle + radius / 12);
}
