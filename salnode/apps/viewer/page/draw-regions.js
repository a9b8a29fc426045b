// The layers that come from the label picture: heat maps, masks, borders and the selected region.

import { css, heatColour, trackColour } from "./colours.js";

const scratch = new OffscreenCanvas(1, 1).getContext("2d");

/** `heat` has a value for each region, or is null. `unit` is the canvas's pixels to one of the page's. */
export function drawRegions(context, frame, layers, heat, selected, unit) {
  if (heat) fill(context, frame, heat.map((value) => [...heatColour(value), 215]));
  if (layers.borders) stroke(context, outline(context, frame, frame.labels), "#ffffffa0", unit);
  if (layers.masks) drawMasks(context, frame, !heat, unit);
  if (selected) {
    const path = outline(context, frame, frame.labels.map((label) => label === selected.region));
    stroke(context, path, "#000a", 4 * unit);
    stroke(context, path, "#fff", 2 * unit);
  }
}

function drawMasks(context, frame, tinted, unit) {
  const owners = new Uint8Array(256);
  frame.path.forEach((fixation, rank) => fixation.regions.forEach((region) => (owners[region] = rank + 1)));
  const tints = [[0, 0, 0, 70], ...frame.path.map((fixation) => [...trackColour(fixation.id), 45])];
  if (frame.path.length && tinted) fill(context, frame, frame.regions.map((_, region) => tints[owners[region]]));
  const cells = frame.labels.map((label) => owners[label]);
  frame.path.forEach((fixation, rank) => {
    stroke(context, outline(context, frame, cells, rank + 1), css(trackColour(fixation.id)), 2 * unit);
  });
}

/** Paint each region in its own [red, green, blue, alpha]. */
function fill(context, frame, colours) {
  const packed = new Uint32Array(Uint8ClampedArray.from(colours.flat()).buffer);
  const image = new ImageData(frame.columns, frame.rows);
  const pixels = new Uint32Array(image.data.buffer);
  for (let cell = 0; cell < pixels.length; cell++) pixels[cell] = packed[frame.labels[cell]];
  Object.assign(scratch.canvas, { width: frame.columns, height: frame.rows });
  scratch.putImageData(image, 0, 0);
  context.drawImage(scratch.canvas, 0, 0, context.canvas.width, context.canvas.height);
}

/** The lines between unlike cells, or with `only` those around that value, by marching squares. */
function outline(context, { columns, rows }, cells, only) {
  const [wide, high] = [context.canvas.width / columns, context.canvas.height / rows];
  const differ = (a, b) => a !== b && (only === undefined || a === only || b === only);
  const path = new Path2D();
  for (let y = 1; y < rows; y++) {
    for (let x = 1; x < columns; x++) {
      const at = y * columns + x;
      const topLeft = cells[at - columns - 1], topRight = cells[at - columns], left = cells[at - 1], here = cells[at];
      if (topLeft === here && topRight === here && left === here) continue;
      const ends = [];
      if (differ(topLeft, topRight)) ends.push([x * wide, (y - 0.5) * high]);
      if (differ(left, here)) ends.push([x * wide, (y + 0.5) * high]);
      if (differ(topLeft, left)) ends.push([(x - 0.5) * wide, y * high]);
      if (differ(topRight, here)) ends.push([(x + 0.5) * wide, y * high]);
      const meeting = ends.length === 2 ? ends.pop() : [x * wide, y * high];
      for (const end of ends) {
        path.moveTo(...meeting);
        path.lineTo(...end);
      }
    }
  }
  return path;
}

export function stroke(context, path, colour, width) {
  Object.assign(context, { strokeStyle: colour, lineWidth: width, lineCap: "round", lineJoin: "round" });
  context.stroke(path);
}
