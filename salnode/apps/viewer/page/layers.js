// Which layers are drawn, and the switches for them.

import { byId, element, setOptions, setPressed } from "./dom.js";

const NAMES = { path: "Path", masks: "Masks", borders: "Borders", contours: "Contours", gaze: "Gaze", ids: "Ids", trails: "Trails" };

/** `map` is empty, "importance", or "factor:" and a factor's name. */
export const layers = { path: true, masks: true, borders: false, contours: false, gaze: true, ids: true, trails: true, map: "" };

export function showLayerSwitches(changed) {
  for (const [layer, name] of Object.entries(NAMES)) {
    const button = element("button", {}, name);
    setPressed(button, layers[layer]);
    button.onclick = () => {
      layers[layer] = !layers[layer];
      setPressed(button, layers[layer]);
      changed();
    };
    byId("layers").append(button);
  }
  byId("map").onchange = () => {
    layers.map = byId("map").value;
    changed();
  };
  offerMaps([]);
}

/** Offer a map of each factor that these frames have. */
export function offerMaps(frames) {
  const factors = new Set(frames.flatMap((frame) => Object.keys(frame.regions[0].factors)));
  const maps = [...factors].map((name) => [`factor:${name}`, `Factor: ${name}`]);
  setOptions(byId("map"), [["", "No heat map"], ["importance", "Importance"], ...maps]);
  layers.map = byId("map").value;
}

/** A region's value on the chosen map. */
export function mapValue(region) {
  return layers.map === "importance" ? region.importance : (region.factors[layers.map.slice("factor:".length)] ?? 0);
}
