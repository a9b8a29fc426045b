// Joins the server's messages to the parts of the page.

import { byId, element, isPressed, setPressed } from "./dom.js";
import { clearEvents, listEvent } from "./events.js";
import { Grid } from "./grid.js";
import { offerMaps, showLayerSwitches } from "./layers.js";
import { Link } from "./link.js";
import { nodeAt, settingsEvents } from "./node.js";
import { buildControls, offerNodes } from "./tuning.js";

const grid = new Grid((only) => link.watch({ only }));
const link = new Link({
  hello({ declarations, presets, events }) {
    byId("offline").hidden = true;
    buildControls(declarations, presets);
    clearEvents();
    events.forEach(listEvent);
  },

  status({ nodes, cameras }) {
    showNodes(nodes);
    offerNodes(nodes.map(({ address }) => address));
    grid.showCameras(cameras);
    for (const { address, stale, revision } of nodes) if (!stale) nodeAt(address).follow(revision);
  },

  frame(frame) {
    if (isPressed(byId("pause"))) return frame.picture.close();
    grid.showFrame(frame);
    offerMaps(grid.tiles.filter((tile) => tile.frame && !tile.element.hidden).map((tile) => tile.frame));
  },

  events({ events }) {
    for (const event of events) {
      listEvent(event);
      if (event.kind !== "scene_change") continue;
      // The frame that carried the flag may have been skipped.
      for (const tile of grid.tiles) if (tile.name === event.camera) tile.flagSceneChange();
    }
  },

  async lost() {
    for (const tile of grid.tiles) tile.markStale("no connection");
    byId("nodes").replaceChildren();
    const response = await fetch("page/icon.svg", { method: "HEAD", cache: "no-store" }).catch(() => null);
    const textContent = response?.status === 401 ? "The viewer has a new token: open the address that it printed." : "Lost the connection to the viewer. Reconnecting…";
    if (!byId("nodes").children.length) Object.assign(byId("offline"), { textContent, hidden: false });
  },
});

function showNodes(nodes) {
  const pills = nodes.map(({ address, stale, seen, processed, dropped, rejected }) => {
    const state = element("b", {}, stale ? (seen ? "Stale" : "No node") : "Live");
    const [done, lost, refused] = [processed, dropped, rejected].map((count) => count.toLocaleString());
    const totals = `${done} processed · ${lost} dropped · ${refused} rejected`;
    const detail = element("span", { className: "detail" }, seen && nodes.length === 1 ? ` · ${totals}` : "");
    return element("li", { className: stale ? "stale" : "", title: totals }, state, address.replace("tcp://", ""), detail);
  });
  byId("nodes").replaceChildren(...pills);
  const running = nodes.some(({ stale }) => !stale);
  byId("waiting-for").textContent = running ? "Waiting for a camera" : "Waiting for a node";
  byId("waiting-command").textContent = running ? "salnode camera 0" : "salnode run";
}

const tabs = document.querySelectorAll("[role=tab]");
for (const tab of tabs) {
  tab.onclick = () => {
    for (const other of tabs) {
      other.ariaSelected = other === tab;
      byId(other.getAttribute("aria-controls")).hidden = other !== tab;
    }
  };
}

byId("pause").onclick = () => {
  const paused = !isPressed(byId("pause"));
  setPressed(byId("pause"), paused);
  byId("pause").textContent = paused ? "Paused" : "Pause";
  link.watch({ paused });
};

showLayerSwitches(() => grid.redraw());
settingsEvents.addEventListener("change", () => grid.redraw());
