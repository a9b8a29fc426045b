// The layers made of lines and labels: contours, trails, the numbered path, kinds, ids and the gaze.

import { css, trackColour } from "./colours.js";
import { stroke } from "./draw-regions.js";

export const SHADOW = "#000000a0";
const TINY_PIXELS = 240; // labels would hide a busy picture that is narrower

/** `unit` is the canvas's pixels to one of the page's. */
export function drawMarks(context, frame, layers, trails, unit) {
  const [wide, high] = [context.canvas.width / frame.width, context.canvas.height / frame.height];
  const place = ({ x, y }) => [(x + 0.5) * wide, (y + 0.5) * high];
  const shownWidth = context.canvas.width / unit;
  const tiny = shownWidth < TINY_PIXELS && frame.path.length > 2;
  const radius = (tiny ? 6 : shownWidth < 480 ? 9 : 12) * unit;

  if (layers.contours) drawContours(context, frame, place, unit);
  if (layers.trails) for (const [id, trail] of trails) drawTrail(context, trail.map(place), trackColour(id), unit);
  const stops = frame.path.map(place);
  if (layers.path) stops.slice(1).forEach((stop, before) => drawArrow(context, stops[before], stop, radius, unit));
  if (layers.gaze && frame.gaze) drawGaze(context, place(frame.gaze), radius, unit);
  const lastFirst = [...frame.path.entries()].reverse();
  const { held, found, predicted } = frame.steering;
  const below = ([x, y]) => [x, y + (y + 4 * radius > context.canvas.height ? -2.5 : 2.5) * radius];
  for (const [rank, { id, kind }] of lastFirst) {
    const words = [layers.kinds && kind, layers.ids && `id ${id}`, id === held && "held", id === found && "found"].filter(Boolean);
    if (words.length && !tiny) drawLabel(context, below(stops[rank]), words.join(" · "), css(trackColour(id)), radius);
  }
  if (predicted) drawLabel(context, place({ x: predicted[0], y: predicted[1] }), "held · out of sight", css(trackColour(held)), radius);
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
  const [far, near] = [1.55 * radius, 0.85 * radius];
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
  useFont(context, radius);
  context.fillStyle = "#14100a";
  context.fillText(number, x, y + unit);
}

/** Text on a dark plate, moved if need be to stay on the canvas. */
export function drawLabel(context, [x, y], text, colour, radius) {
  useFont(context, radius);
  const [width, height] = [Math.min(context.measureText(text).width + radius, context.canvas.width), 1.5 * radius];
  const left = Math.max(0, Math.min(context.canvas.width - width, x - width / 2));
  const top = Math.max(0, Math.min(context.canvas.height - height, y - height / 2));
  context.beginPath();
  context.roundRect(left, top, width, height, radius / 2);
  context.fillStyle = "#0c0f14cc";
  context.fill();
  context.fillStyle = colour;
  context.fillText(text, left + width / 2, top + height / 2 + radius / 12, width);
}

function useFont(context, radius) {
  const font = `600 ${Math.round(radius * 1.1)}px "Segoe UI", Roboto, "Liberation Sans", system-ui, sans-serif`;
  Object.assign(context, { font, textAlign: "center", textBaseline: "middle" });
}
