// Drawing, listing and removing a camera's ignore zones: [x, y, width, height] as shares of the frame.

import { byId, element, isPressed, report, setPressed } from "./dom.js";

const LEAST_SIDE = 0.01;

export const isDrawing = () => isPressed(byId("draw-zone"));

export function setDrawing(drawing) {
  setPressed(byId("draw-zone"), drawing);
  byId("draw-zone").textContent = drawing ? "Drag over the picture…" : "Draw a zone";
  document.body.classList.toggle("drawing", drawing);
}

export function listZones(tile) {
  const { node, name } = tile;
  const own = node.zones(name).map((zone, index) => {
    const onclick = () => report(node.setZones(name, node.zones(name).toSpliced(index, 1)), "Zone removed.");
    return element("li", {}, describe(zone), element("button", { onclick }, "Remove"));
  });
  const shared = node.sharedZones().map((zone) => element("li", {}, describe(zone), element("span", { className: "hint" }, "every camera")));
  byId("zones").replaceChildren(...shared, ...own);
  byId("draw-zone").disabled = !node.settings;
  byId("draw-zone").onclick = () => {
    setDrawing(!isDrawing());
    tile.canvas.scrollIntoView({ block: "nearest", behavior: "smooth" });
  };
}

/** Follow the drag that `pressed` starts, and add the zone that it spans. */
export function dragZone(tile, pressed) {
  const { canvas, node, name } = tile;
  const corner = (event) => tile.shares(event).map((share) => Math.round(1000 * Math.max(0, Math.min(1, share))));
  const [fromX, fromY] = corner(pressed);
  canvas.setPointerCapture(pressed.pointerId);
  canvas.onpointermove = (moved) => {
    const [x, y] = corner(moved);
    tile.draftZone = [Math.min(x, fromX), Math.min(y, fromY), Math.abs(x - fromX), Math.abs(y - fromY)].map((value) => value / 1000);
    tile.draw();
  };
  canvas.onlostpointercapture = async () => {
    canvas.onpointermove = canvas.onlostpointercapture = null;
    const zone = tile.draftZone;
    if (isDrawing() && zone && Math.min(zone[2], zone[3]) >= LEAST_SIDE) {
      await report(node.setZones(name, [...node.zones(name), zone]), "Zone added. Copy as TOML, under Tune, to keep it.");
      setDrawing(false);
    }
    tile.draftZone = null;
    tile.draw();
  };
}

function describe(zone) {
  const [x, y, width, height] = zone.map((share) => `${Math.round(100 * share)}%`);
  return `${width} × ${height} at ${x}, ${y}`;
}
