// The grid of cameras, and the one that is enlarged.

import { byId, element, showList, showText, update } from "./dom.js";
import { listenToPicture, useTool } from "./pointing.js";
import { addressOf, follow, leave, route } from "./route.js";
import { Tile } from "./tile.js";

const FOOTER_PIXELS = 64;
const MOST_NAMED_DOWN = 2;

const keyOf = ({ node, camera }) => JSON.stringify([node, camera]);
const byName = (one, other) => one.label.localeCompare(other.label, undefined, { numeric: true });
const addressOfTile = (tile) => addressOf({ node: tile.node.address, camera: tile.name, tab: route.tab });

export class Grid {
  #tiles = new Map();
  #handlers;
  #manyNodes = false;
  enlarged = null;

  /** `handlers` has `enlarged(tile)`, `selected()` and `dismiss(tile)`. */
  constructor(handlers) {
    this.#handlers = handlers;
    const showAll = () => this.#tiles.size > 1 && leave({ node: null, camera: null });
    byId("back").onclick = showAll;
    addEventListener("keydown", ({ key, defaultPrevented }) => {
      if (key !== "Escape" || defaultPrevented || byId("live").hidden || !this.enlarged) return;
      if (this.enlarged.tool) useTool(this.enlarged, null);
      else showAll();
    });
    new ResizeObserver(() => this.#fit()).observe(byId("cameras"));
  }

  get tiles() {
    return [...this.#tiles.values()];
  }

  find(named) {
    return this.#tiles.get(keyOf(named));
  }

  tileOf(named) {
    return this.find(named) ?? this.#add(named);
  }

  showCameras(cameras, manyNodes) {
    this.#manyNodes = manyNodes;
    const listed = new Set(cameras.map(keyOf));
    for (const [key, tile] of this.#tiles) {
      if (listed.has(key)) continue;
      this.#tiles.delete(key);
      tile.element.remove();
    }
    for (const camera of cameras) this.tileOf(camera).showFigures(camera);
    this.arrange();
  }

  disconnect() {
    for (const tile of this.tiles) tile.disconnect();
    this.#flagDown();
  }

  /** Enlarge the camera that the address names. A lone camera is always enlarged. */
  arrange() {
    const { tiles, enlarged: before } = this;
    const focusWasHere = byId("cameras").contains(document.activeElement) || document.activeElement === byId("back");
    this.enlarged = tiles.length === 1 ? tiles[0] : (this.find(route) ?? null);
    for (const tile of tiles) {
      const enlarged = tile === this.enlarged;
      tile.nameNode(this.#manyNodes);
      tile.element.classList.toggle("enlarged", enlarged);
      update(tile.element, { hidden: Boolean(this.enlarged) && !enlarged });
      update(tile.canvas, { tabIndex: enlarged ? 0 : -1, ariaHidden: String(!enlarged) });
      tile.part(".enlarge").href = addressOfTile(tile);
    }
    document.body.classList.toggle("enlarging", Boolean(this.enlarged));
    update(byId("back"), { hidden: !this.enlarged || tiles.length === 1 });
    this.#flagDown();
    this.#fit();
    if (this.enlarged === before) return;
    if (before) useTool(Object.assign(before, { choice: null }), null);
    if (focusWasHere) (this.enlarged?.canvas ?? before.part(".enlarge")).focus();
    if (focusWasHere && this.enlarged) scrollTo(0, 0);
    this.#handlers.enlarged(this.enlarged);
  }

  #add(named) {
    const tile = new Tile(named.node, named.camera);
    tile.nameNode(this.#manyNodes);
    tile.part(".enlarge").onclick = follow;
    tile.part(".forget").onclick = () => this.#handlers.dismiss(tile);
    listenToPicture(tile, this.#handlers.selected);
    const next = this.tiles.sort(byName).find((other) => byName(tile, other) < 0);
    byId("cameras").insertBefore(tile.element, next?.element ?? null);
    this.#tiles.set(keyOf(named), tile);
    return tile;
  }

  /** In the header, which shows whatever else is on the page. */
  #flagDown() {
    const down = this.tiles.filter(({ stale }) => stale && stale !== "no connection");
    const named = down.map((tile) => [`${tile.label} is down`, addressOfTile(tile)]);
    const flags = down.length > MOST_NAMED_DOWN ? [[`${down.length} cameras are down`, "#"]] : named;
    showList(byId("down"), flags, ([text, href]) => element("li", {}, element("a", { href, onclick: follow }, text)));
    // On a phone the header scrolls away, and only the enlarged picture stays.
    const elsewhere = down.some((tile) => tile !== this.enlarged) && flags.map(([text]) => text).join(", ");
    for (const tile of this.tiles) showText(tile.part(".others-down"), tile === this.enlarged && elsewhere);
    update(document, { title: down.length ? `(${down.length} down) salnode` : "salnode" });
  }

  /** Take the number of columns that makes 4:3 pictures largest, and tell a phone's tabs how much the picture covers. */
  #fit() {
    const { clientWidth, clientHeight, style } = byId("cameras");
    const covering = getComputedStyle(byId("cameras")).position === "sticky";
    document.documentElement.style.setProperty("--covered", `${covering ? clientHeight : 0}px`);
    const count = this.enlarged ? 1 : this.#tiles.size;
    const side = (columns) => Math.min(clientWidth / columns, ((clientHeight / Math.ceil(count / columns) - FOOTER_PIXELS) * 4) / 3);
    const options = Array.from({ length: Math.max(1, Math.min(count, Math.floor(clientWidth / 250))) }, (_, index) => index + 1);
    style.setProperty("--columns", options.reduce((best, columns) => (side(columns) > side(best) ? columns : best)));
  }
}
