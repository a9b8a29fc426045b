// The grid of cameras, and the one that is enlarged.

import { byId } from "./dom.js";
import { choose } from "./frame.js";
import { inspect } from "./inspector.js";
import { Tile } from "./tile.js";
import { tune } from "./tuning.js";
import { dragZone, isDrawing, listZones, setDrawing } from "./zones.js";

const FOOTER_PIXELS = 64;

const keyOf = ({ node, camera }) => JSON.stringify([node, camera]);

export class Grid {
  #tiles = new Map();
  #chosen = null;
  #watch;
  enlarged = null;

  /** `watch` is told which camera alone is wanted, or null for all. */
  constructor(watch) {
    this.#watch = watch;
    byId("back").onclick = () => this.#choose(null);
    addEventListener("keydown", ({ key }) => {
      if (key !== "Escape") return;
      if (isDrawing()) setDrawing(false);
      else this.#choose(null);
    });
    new ResizeObserver(() => this.#fit()).observe(byId("cameras"));
  }

  get tiles() {
    return [...this.#tiles.values()];
  }

  showFrame(frame) {
    const tile = this.#tileOf(frame);
    tile.show(frame);
    if (tile === this.enlarged) inspect(tile);
  }

  showCameras(cameras) {
    const listed = new Set(cameras.map(keyOf));
    for (const [key, tile] of this.#tiles) {
      if (listed.has(key)) continue;
      this.#tiles.delete(key);
      tile.element.remove();
      this.#choose(tile === this.#chosen ? null : this.#chosen);
    }
    for (const camera of cameras) this.#tileOf(camera).showFigures(camera);
  }

  redraw() {
    for (const tile of this.tiles) tile.draw();
    inspect(this.enlarged);
    if (this.enlarged) listZones(this.enlarged);
  }

  #tileOf(named) {
    return this.#tiles.get(keyOf(named)) ?? this.#add(named);
  }

  #add(named) {
    const tile = new Tile(named.node, named.camera);
    tile.canvas.onpointerdown = (event) => this.#press(tile, event);
    tile.canvas.onclick = () => tile !== this.enlarged && this.#choose(tile);
    tile.canvas.onkeydown = ({ key }) => (key === "Enter" || key === " ") && this.#choose(tile);
    const next = this.tiles.sort(byName).find((other) => byName(tile, other) < 0);
    byId("cameras").insertBefore(tile.element, next?.element ?? null);
    this.#tiles.set(keyOf(named), tile);
    this.#choose(this.#chosen);
    return tile;
  }

  #press(tile, event) {
    if (tile !== this.enlarged || !tile.frame || event.button !== 0) return;
    if (isDrawing()) return dragZone(tile, event);
    const [x, y] = tile.shares(event);
    const inside = x >= 0 && x <= 1 && y >= 0 && y <= 1;
    tile.choice = inside ? choose(tile.frame, x * tile.frame.width - 0.5, y * tile.frame.height - 0.5) : null;
    this.redraw();
  }

  /** A lone camera is always enlarged. */
  #choose(chosen) {
    const { tiles, enlarged: before } = this;
    this.#chosen = tiles.length > 1 ? chosen : null;
    this.enlarged = tiles.length === 1 ? tiles[0] : chosen;
    for (const tile of tiles) {
      tile.element.hidden = Boolean(this.enlarged) && tile !== this.enlarged;
      tile.element.classList.toggle("enlarged", tile === this.enlarged);
    }
    byId("back").hidden = !this.#chosen;
    this.#watch(this.#chosen && [this.#chosen.node.address, this.#chosen.name]);
    this.#fit();
    if (this.enlarged === before) return;
    setDrawing(false);
    if (before) before.choice = null;
    if (this.enlarged) tune(this.enlarged.node);
    this.redraw();
  }

  /** Take the number of columns that makes 4:3 pictures largest. */
  #fit() {
    const { clientWidth, clientHeight, style } = byId("cameras");
    const count = this.enlarged ? 1 : this.#tiles.size;
    const side = (columns) => Math.min(clientWidth / columns, ((clientHeight / Math.ceil(count / columns) - FOOTER_PIXELS) * 4) / 3);
    const options = Array.from({ length: Math.max(1, Math.min(count, Math.floor(clientWidth / 250))) }, (_, index) => index + 1);
    style.setProperty("--columns", options.reduce((best, columns) => (side(columns) > side(best) ? columns : best)));
  }
}

const byName = (one, other) => one.name.localeCompare(other.name, undefined, { numeric: true });
