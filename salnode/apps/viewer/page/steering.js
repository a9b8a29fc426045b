// Steering the node by the selected fixation: hold it, dismiss it, look for its like, or prefer its hue.

import { labChroma } from "./colours.js";
import { byId, report, toast } from "./dom.js";
import { regionColour } from "./frame.js";

const DONE = { hold: "Holding", dismiss: "Dismissed", look_for: "Looking for things like" };
const LEAST_CHROMA = 5;

export function showSteering({ node, name, frame }, selected) {
  const id = selected?.fixation?.id;
  for (const [action, done] of Object.entries(DONE)) {
    byId(action).disabled = id === undefined;
    byId(action).onclick = () => report(node.steer(action, name, id), `${done} #${id}.`);
  }
  byId("release").onclick = () => report(node.steer("release", name), "Released.");
  byId("prefer-hue").disabled = !selected || !node.settings;
  byId("prefer-hue").onclick = () => preferHue(node, regionColour(frame, selected.region));
}

function preferHue(node, colour) {
  const [a, b] = labChroma(colour);
  if (Math.hypot(a, b) < LEAST_CHROMA) return toast("That region is grey: it has no hue to prefer.", true);
  const hue = Math.round((Math.atan2(b, a) * 180) / Math.PI + 360) % 360;
  report(node.preferHue(hue), `Preferring hue ${hue}°. To undo it, lower the hue weight under Tune.`);
}
