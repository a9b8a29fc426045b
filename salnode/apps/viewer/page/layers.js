// Which layers are drawn, and the switches for them. The browser remembers the choice.

import { HEAT_GRADIENT } from "./colours.js";
import { byId, element, remembered, setOptions, setPressed, setText } from "./dom.js";

/** Each layer's name and meaning. */
export const LAYERS = {
  path: ["Path", "Objects in order of importance: 1 matters most."],
  kinds: ["Kinds", "What each object is: a person, vehicle, animal or thing."],
  masks: ["Masks", "Each object's outline, with the rest dimmed. It keeps its colour while it is tracked."],
  gaze: ["Gaze", "Where to look now. It moves from object to object, unless one is held."],
  trails: ["Trails", "Where each object has been in the last 1.5 s."],
  ids: ["Ids", "The number that names an object for as long as it is tracked. It is no rank."],
  borders: ["Borders", "The outline of every region, the patches that are ranked."],
  contours: ["Contours", "The salient edges."],
};
const FACTOR = "factor:";

const memory = remembered("localStorage", "salnode-layers");

/** `map` is empty, "importance", or "factor:" and a factor's name. */
export const layers = { path: true, kinds: true, masks: true, gaze: true, trails: true, map: "", ...memory.read() };

/** What each factor means, by name. */
export const factorMeanings = new Map();

export const mappedFactor = () => (layers.map.startsWith(FACTOR) ? layers.map.slice(FACTOR.length) : null);

export function showLayerSwitches(redraw) {
  const changed = () => {
    memory.write(layers);
    showScale();
    redraw();
  };
  for (const [layer, [name, title]] of Object.entries(LAYERS)) {
    const button = element("button", { title }, name);
    setPressed(button, Boolean(layers[layer]));
    button.onclick = () => {
      setPressed(button, (layers[layer] = !layers[layer]));
      changed();
    };
    byId("layers").append(button);
  }
  byId("map").onchange = () => {
    layers.map = byId("map").value;
    changed();
  };
  document.body.style.setProperty("--heat", HEAT_GRADIENT);
  offerMaps([]);
}

/** Offer a map of each factor that these frames have. The chosen one stays, whether they have it or not. */
export function offerMaps(frames) {
  const factors = new Set([...frames.flatMap((frame) => Object.keys(frame.regions[0]?.factors ?? {})), mappedFactor()]);
  const maps = [...factors].filter(Boolean).map((name) => [FACTOR + name, `Factor: ${name}`]);
  setOptions(byId("map"), [["", "No heat map"], ["importance", "Importance"], ...maps], layers.map);
  showScale();
}

function showScale() {
  const factor = mappedFactor();
  byId("scale").hidden = !layers.map;
  setText(byId("map-meaning"), factor ? (factorMeanings.get(factor) ?? "") : "How much each region deserves attention.");
}

/** Each region's value on the chosen map; null with no map, or if this camera does not compute its factor. */
export function mapValues({ regions }) {
  const factor = mappedFactor();
  if (!layers.map || (factor && regions[0]?.factors[factor] === undefined)) return null;
  return regions.map((region) => (factor ? region.factors[factor] : region.importance));
}
