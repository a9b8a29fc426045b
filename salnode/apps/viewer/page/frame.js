// One frame: its picture and its results, which travel and are drawn as one. packing.py writes the layout.

export function decodeFrame(buffer) {
  const arrived = performance.now();
  const pointsAt = 4 + new DataView(buffer).getUint32(0, true);
  const frame = { arrived, ...JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, pointsAt - 4))) };
  frame.points = new Float32Array(buffer, pointsAt, 2 * frame.contour_lengths.reduce((sum, n) => sum + n, 0));
  frame.labels = new Uint8Array(buffer, pointsAt + frame.points.byteLength, frame.columns * frame.rows);
  const jpeg = new Uint8Array(buffer, frame.labels.byteOffset + frame.labels.length);
  frame.jpeg = new Blob([jpeg], { type: "image/jpeg" });
  return frame;
}

/** The index of the region at a pixel of the frame. */
export function regionAt(frame, x, y) {
  const cell = (at, cells, pixels) => Math.max(0, Math.min(cells - 1, Math.floor(((at + 0.5) * cells) / pixels)));
  return frame.labels[cell(y, frame.rows, frame.height) * frame.columns + cell(x, frame.columns, frame.width)];
}

/** What a click at (x, y) chooses: a spot on a track if there is one, so that the choice follows it. */
export function choose(frame, x, y) {
  const region = regionAt(frame, x, y);
  const fixation = frame.path.find((fixation) => fixation.regions.includes(region));
  return fixation ? { id: fixation.id, x: x - fixation.x, y: y - fixation.y } : { id: null, x, y };
}

/** The region and the fixation that a choice means in this frame, or null while its track is off the path. */
export function resolve(frame, choice) {
  if (!choice) return null;
  if (choice.id === null) {
    const region = regionAt(frame, choice.x, choice.y);
    return { region, fixation: frame.path.find((fixation) => fixation.regions.includes(region)) };
  }
  const fixation = frame.path.find((fixation) => fixation.id === choice.id);
  if (!fixation) return null;
  const region = regionAt(frame, fixation.x + choice.x, fixation.y + choice.y);
  return { region: fixation.regions.includes(region) ? region : (fixation.regions[0] ?? region), fixation };
}

/** A region's mean colour in the picture, as [red, green, blue]. */
export function regionColour(frame, region) {
  const context = new OffscreenCanvas(frame.columns, frame.rows).getContext("2d");
  context.drawImage(frame.picture, 0, 0, frame.columns, frame.rows);
  const { data } = context.getImageData(0, 0, frame.columns, frame.rows);
  const cells = [...frame.labels.keys()].filter((cell) => frame.labels[cell] === region);
  return [0, 1, 2].map((channel) => cells.reduce((sum, cell) => sum + data[4 * cell + channel], 0) / cells.length);
}
