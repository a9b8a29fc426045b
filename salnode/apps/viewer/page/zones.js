// The Zones tab: the enlarged camera's zones. Each is changed by its name, so other pages' zones are left alone.

import { byId, element, showList, showText, singleClick, update } from "./dom.js";
import { useTool } from "./pointing.js";
import { refuse } from "./toast.js";
import { undoable } from "./undo.js";
import { ZoneEditor } from "./zone-editor.js";
import { zonesIn } from "./zone-shapes.js";

/** `tile` is null while no camera is enlarged. */
export function listZones(tile) {
  const problem = tile ? tile.node.problem : "Choose a camera to see and draw its zones.";
  showText(byId("no-zones"), problem);
  update(byId("zone-overview"), { hidden: Boolean(problem) || tile.tool instanceof ZoneEditor });
  if (problem) return;
  const { node, name, source } = tile;
  const own = zonesIn(node.ownSettings(name)).map((zone) => ({ ...zone, camera: name }));
  const replaced = (zone) => zone.name && own.some((other) => other.name === zone.name);
  const shared = zonesIn(node.settingsOf(null).camera).filter((zone) => !replaced(zone));
  const zones = [...shared.map((zone) => ({ ...zone, camera: null })), ...own];
  const drawable = Boolean(tile.frame);
  showList(byId("zone-list"), zones.map((zone) => [zone, drawable, source]), ([zone]) => makeRow(tile, zone, drawable));
  update(byId("draw-zone"), { disabled: !drawable, onclick: () => edit(tile, { camera: name }) });
}

const edit = (tile, zone) => useTool(tile, new ZoneEditor(tile, zone));

function makeRow(tile, zone, drawable) {
  const { node } = tile;
  const name = zone.name || "Unnamed rectangle";
  const remove = () => {
    byId("draw-zone").focus({ preventScroll: true });
    undoable(node, node.ask({ op: "edit_zone", camera: zone.camera, old: zone.old }), `Removed “${name}”`).catch(refuse);
  };
  return element(
    "li",
    { className: zone.action },
    element("span", {}, name, element("small", {}, describe(zone))),
    element("button", { ariaLabel: `Edit ${name}`, disabled: !drawable, onclick: (event) => event.detail > 1 || edit(tile, zone) }, "Edit"),
    element("button", { ariaLabel: `Remove ${name}`, onclick: singleClick(remove) }, "Remove"),
  );
}

function describe({ action, kinds, min_inside_s, camera }) {
  const alert = `Alerts on ${kinds.join(", ") || "anything"}${min_inside_s ? ` after ${min_inside_s} s` : ""}`;
  return (action === "ignore" ? "Ignored" : alert) + (camera === null ? ", on every camera" : "");
}
