// Steering the enlarged camera: what can be asked of it, and what is in force, each with its own undo.

import { labChroma } from "./colours.js";
import { byId, element, setPressed, setText, showList, singleClick, update } from "./dom.js";
import { regionColour } from "./frame.js";
import { useTool } from "./pointing.js";
import { hideToast, refuse, toast } from "./toast.js";
import { undoable } from "./undo.js";
import { rectangleBetween } from "./zone-shapes.js";

const LEAST_CHROMA = 5;
const MOST_KINDS = 1000;
const BOX_HINT = "Drag a box around it, or choose two opposite corners. Escape cancels.";

/** The kinds of the objects that have been steered, which may since have left the path. */
const kinds = new Map();

export function showSteering(tile, selected, paused) {
  const { node, frame } = tile;
  const settings = node.settingsOf(tile.name);
  const id = selected?.fixation?.id;
  const unreachable = node.problem || (tile.stale && "This camera is not live.");
  const untracked = unreachable || (!settings.tracking.enabled && "These settings track nothing, so nothing can be held, dismissed or looked for.");
  const unsought = untracked || ((!settings.weights.likeness || settings.ranking.unit === "heads") && "Looking for a thing needs a likeness weight, and a unit other than heads.");
  const boxing = tile.tool instanceof BoxTool;
  const hints = [boxing && BOX_HINT, unsought, paused && "Resume to hold a box.", !selected && "Choose an object first, or hold a box around anything."];
  setText(byId("steering-hint"), hints.find(Boolean) ?? "");

  const offer = (button, disabled, onclick) => update(byId(button), { disabled: Boolean(disabled), onclick });
  offer("hold", untracked || id === undefined, () => steer(tile, { op: "hold", id }));
  offer("dismiss", untracked || id === undefined, () => steer(tile, { op: "dismiss", id }));
  offer("look_for", unsought || id === undefined, () => steer(tile, { op: "look_for", id }));
  // A box is cut from the node's newest frame, which a paused picture is not.
  offer("hold-box", untracked || paused, () => useTool(tile, tile.tool instanceof BoxTool ? null : new BoxTool(tile)));
  offer("prefer-hue", unreachable || !selected, () => preferHue(tile, regionColour(frame, selected.region)));
  const rows = tile.stale ? [] : inForce(tile);
  offer("release", unreachable || !rows.length, () => steer(tile, { op: "release" }));
  showList(byId("in-force"), rows.map((row) => [...row, tile.source]), ([text, action, what]) => {
    const onclick = singleClick(() => steer(tile, { op: "release", what }));
    return element("li", {}, element("span", {}, text), element("button", { onclick }, action));
  });
}

/** Each is [what is so, the button's text, what to release]. */
function inForce({ steering: { held, hidden, dismissed, seeking, found }, frame, source }) {
  if (kinds.size > MOST_KINDS) kinds.clear();
  const steered = frame.path.filter(({ id }) => id === held || id === found || dismissed.includes(id));
  for (const { id, kind } of steered) kinds.set(`${source} ${id}`, kind);
  const name = (id) => `the ${kinds.get(`${source} ${id}`) ?? "object"} with id ${id}`;
  return [
    held !== null && [`Holding ${name(held)}${hidden ? ", which is out of sight" : ""}`, "Let go", "hold"],
    seeking && [`Looking for a thing: ${found === null ? "not in sight" : `found ${name(found)}`}`, "Stop looking", "look_for"],
    ...dismissed.map((id) => [`Dismissed ${name(id)}`, "Bring back", id]),
  ].filter(Boolean);
}

function steer({ node, name, frame, source }, request) {
  for (const { id, kind } of frame.path) kinds.set(`${source} ${id}`, kind);
  return node.ask({ camera: name, ...request }).then(hideToast, refuse);
}

function preferHue({ node, name }, colour) {
  const [a, b] = labChroma(colour);
  if (Math.hypot(a, b) < LEAST_CHROMA) return toast("That region is grey: it has no hue to prefer.", { refused: true });
  const hue_deg = Math.round((Math.atan2(b, a) * 180) / Math.PI + 360) % 360;
  undoable(node, node.ask({ op: "prefer_hue", camera: name, hue_deg }), `Preferring hue ${hue_deg}°`).catch(refuse);
}

/** Spans a box by a drag or two taps, and holds what is in it. */
class BoxTool {
  #tile;
  #corners = [];

  constructor(tile) {
    this.#tile = tile;
    setPressed(byId("hold-box"), true);
    setText(byId("steering-hint"), BOX_HINT);
  }

  shape() {
    const [from, to = this.#tile.pointer ?? from?.map((share) => share + 0.01)] = this.#corners;
    return { action: "hold", points: from ? rectangleBetween(from, to) : [] };
  }

  tap(point) {
    if (this.#corners.length) return this.drag(this.#corners[0], point, true);
    this.#corners = [point];
    this.#tile.draw();
  }

  drag(from, to, done) {
    const tile = this.#tile;
    this.#corners = [from, to];
    if (!done) return tile.draw();
    const size = [tile.frame.width, tile.frame.height];
    const corner = size.map((side, axis) => Math.round(side * Math.min(from[axis], to[axis])));
    const sides = size.map((side, axis) => Math.round(side * Math.abs(from[axis] - to[axis])));
    useTool(tile, null);
    steer(tile, { op: "hold", box: [...corner, ...sides] });
  }

  end() {
    setPressed(byId("hold-box"), false);
  }
}
