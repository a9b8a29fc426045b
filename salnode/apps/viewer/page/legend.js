// The Legend tab. Its samples are drawn by the code that draws the cameras' overlays.

import { byId, element } from "./dom.js";
import { drawMarks } from "./draw-marks.js";
import { drawRegions } from "./draw-regions.js";
import { drawZone } from "./draw-zones.js";
import { LAYERS, factorMeanings } from "./layers.js";
import { rectangleBetween } from "./zone-shapes.js";

const [WIDTH, HEIGHT, UNIT] = [56, 40, 2];
const OBJECT = { id: 7, kind: "person", x: 27.5, y: 19.5, regions: [1] };
const FRAME = {
  width: WIDTH,
  height: HEIGHT,
  columns: WIDTH,
  rows: HEIGHT,
  labels: Uint8Array.from({ length: WIDTH * HEIGHT }, (_, cell) => Math.hypot((cell % WIDTH) - 28, cell / WIDTH - 20) < 13),
  regions: [{}, {}],
  path: [OBJECT],
  gaze: OBJECT,
  steering: {},
  points: [6, 30, 18, 14, 30, 24, 50, 10],
  contour_lengths: [4],
};
const TRAILS = new Map([[OBJECT.id, [{ x: 6, y: 32 }, { x: 26, y: 26 }, { x: 48, y: 10 }]]]);

function sample(draw) {
  const canvas = element("canvas", { width: WIDTH * UNIT, height: HEIGHT * UNIT });
  draw(canvas.getContext("2d"));
  return canvas;
}

function layerSample(layer) {
  return sample((context) => {
    if (layer === "kinds" || layer === "ids") context.translate(0, HEIGHT * UNIT * 0.3); // a label lies off its object
    drawRegions(context, FRAME, { [layer]: true }, null, null, UNIT);
    drawMarks(context, FRAME, { [layer]: true }, TRAILS, UNIT);
  });
}

const zoneSample = (action) => sample((context) => drawZone(context, { action, points: rectangleBetween([0.15, 0.2], [0.85, 0.8]) }, UNIT));
const entry = (meaning, ...term) => [element("dt", {}, ...term), element("dd", {}, meaning)];

export function showLegend(declarations) {
  for (const { key, help } of declarations) {
    if (key.startsWith("weights.")) factorMeanings.set(key.slice("weights.".length), help.replaceAll("`", ""));
  }
  byId("factor-meanings").replaceChildren(...[...factorMeanings].flatMap(([name, meaning]) => entry(meaning, name)));
  byId("layer-meanings").replaceChildren(
    ...Object.entries(LAYERS).flatMap(([layer, [name, meaning]]) => entry(meaning, layerSample(layer), name)),
    ...entry("Importance or one factor, from dark at 0 to bright at 1.", element("i", { className: "heat" }), "Heat map"),
    ...entry("A zone to ignore.", zoneSample("ignore"), "Ignore"),
    ...entry("A zone to alert on.", zoneSample("alert"), "Alert"),
  );
}
