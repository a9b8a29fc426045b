// The sum behind a region's importance. It mirrors `combine` in vision/importance/ranking.py.

import { inForce } from "./node.js";
import { zonesIn } from "./zone-shapes.js";

const TOLERANCE = 1e-4;

/**
 * The settings that a frame was made with, or null while they are unknown. A result does not name them, so they are
 * the ones that give every region's importance: first of those known when it came, then of later ones.
 */
export function settingsBehind(frame, node) {
  frame.settings ??= [...frame.versions, ...node.versions]
    .map((version) => inForce(version, frame.camera))
    .find((settings) => explains(settings, frame.regions));
  return frame.settings ?? null;
}

function explains(settings, regions) {
  const ignoring = zonesIn(settings.camera).some(({ action }) => action === "ignore");
  const agrees = (region) => (ignoring && region.importance === 0) || Math.abs(score(settings, region).value - region.importance) < TOLERANCE;
  return Object.keys(regions[0]?.factors ?? {}).every((name) => settings.weights[name]) && regions.every(agrees);
}

/** What each factor `adds`, their `sum` with any bias, and the `value` that this gives outside zones to ignore. */
export function score({ weights, ranking }, { factors }) {
  const entries = Object.entries(factors);
  const logistic = ranking.combine === "logistic";
  const scale = logistic ? 1 : entries.reduce((total, [name]) => total + Math.abs(weights[name]), 0) || 1;
  const adds = entries.map(([name, value]) => (weights[name] * (ranking.combine === "squares" ? value ** 2 : value)) / scale);
  const sum = adds.reduce((total, term) => total + term, logistic ? ranking.bias : 0);
  return { adds, sum, value: logistic ? 1 / (1 + Math.exp(-sum)) : Math.max(0, Math.min(1, sum)) };
}
