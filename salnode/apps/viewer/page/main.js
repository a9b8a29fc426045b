// Joins the server's messages and the address to the parts of the page.

import { byId, update } from "./dom.js";
import { clearEvents, listEvent } from "./events.js";
import { Grid } from "./grid.js";
import { inspect } from "./inspector.js";
import { offerMaps, showLayerSwitches } from "./layers.js";
import { showLegend } from "./legend.js";
import { Link } from "./link.js";
import { nodeAt, settingsEvents } from "./node.js";
import { useTool } from "./pointing.js";
import { showReview } from "./review.js";
import { addressOf, follow, onRoute, route } from "./route.js";
import { settingsBehind } from "./scoring.js";
import { showConnected, showDisconnected, showNodes } from "./status.js";
import { showTab } from "./tabs.js";
import { buildControls, offerNodes, tune } from "./tuning.js";
import { offerKinds } from "./zone-editor.js";
import { listZones } from "./zones.js";

let paused = false;
let viewer = { nodes: [], starting: false };
let openTab = route.tab;

const reviewing = () => route.view === "events";
const manyNodes = () => viewer.nodes.length > 1;

const grid = new Grid({
  enlarged(tile) {
    if (tile) tune(tile);
    // Another camera would stay frozen at whatever frame it had last, or blank.
    setPaused(false);
  },
  selected: redraw,
  dismiss: (tile) => link.dismiss(tile.source),
});

const link = new Link({
  hello(hello) {
    viewer = hello;
    showConnected();
    buildControls(hello.declarations, hello.presets);
    showLegend(hello.declarations);
    offerKinds(hello.kinds);
    clearEvents();
    for (const event of hello.events) listEvent(event, manyNodes());
  },

  status({ nodes, cameras }) {
    showNodes(nodes, viewer.starting);
    offerNodes(viewer.nodes, cameras);
    grid.showCameras(cameras, manyNodes());
    for (const camera of paused ? cameras : []) if (camera.steering) grid.find(camera).steering = camera.steering;
    for (const { address, stale, seen, revision } of nodes) {
      if (stale) nodeAt(address).lose(seen ? "The node is silent." : "No node is connected.");
      else nodeAt(address).follow(revision);
    }
    showPanels();
  },

  frame(frame) {
    const known = grid.find(frame);
    if (paused) return frame.picture.close();
    const tile = grid.tileOf(frame);
    const first = !tile.frame;
    if (!known) grid.arrange();
    tile.show(frame);
    if (first) showPanels();
    else if (tile === grid.enlarged) inspect(tile, paused);
  },

  events({ events }) {
    for (const event of events) {
      listEvent(event, manyNodes());
      // The frame that carried the flag may have been skipped.
      if (event.kind === "scene_change") grid.find(event)?.flagSceneChange();
    }
  },

  lost() {
    grid.disconnect();
    for (const address of viewer.nodes) nodeAt(address).lose("The viewer cannot be reached.");
    showDisconnected();
  },
});

function watch() {
  link.watch({ paused: paused || reviewing(), only: reviewing() ? null : (grid.enlarged?.source ?? null) });
}

function showPanels() {
  offerMaps(grid.tiles.filter((tile) => tile.frame && !tile.element.hidden).map((tile) => tile.frame));
  inspect(grid.enlarged, paused);
  listZones(grid.enlarged);
}

function redraw() {
  for (const tile of grid.tiles) tile.draw();
  showPanels();
}

function setPaused(wanted) {
  paused = wanted;
  update(byId("pause"), { textContent: paused ? "Resume" : "Pause", className: paused ? "paused" : "" });
  watch();
  redraw();
}

function showRoute() {
  document.body.classList.toggle("reviewing", reviewing());
  for (const [view, shown] of [["live", !reviewing()], ["review", reviewing()]]) {
    const anchor = byId(`to-${view}`);
    byId(view).hidden = !shown;
    anchor.ariaCurrent = shown ? "page" : null;
    // Each view's link leads back to where it was left.
    if (shown) anchor.href = addressOf({ ...route, visit: null });
  }
  if (openTab !== (openTab = route.tab) && grid.enlarged) useTool(grid.enlarged, null);
  showTab();
  grid.arrange();
  watch();
  showPanels();
  showReview(reviewing());
}

byId("to-live").onclick = byId("to-review").onclick = follow;
byId("pause").onclick = () => setPaused(!paused);
showLayerSwitches(redraw);
settingsEvents.addEventListener("change", () => {
  // A frame that came ahead of its settings finds them now, before later changes push them out.
  for (const { frame, node } of grid.tiles) if (frame) settingsBehind(frame, node);
  redraw();
});
onRoute(showRoute);
showRoute();
