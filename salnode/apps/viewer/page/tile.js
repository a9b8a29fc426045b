// One camera: its picture with the overlay, and its figures.

import { byId } from "./dom.js";
import { drawMarks } from "./draw-marks.js";
import { drawRegions } from "./draw-regions.js";
import { resolve } from "./frame.js";
import { nodeAt } from "./node.js";
import { drawPlot, PLOT_SECONDS } from "./plot.js";

const TRAIL_MS = 1500;
const SCENE_CHANGE_MS = 1500;

export class Tile {
  frame = null;
  choice = null;
  draftZone = null;
  longestPath = 0;
  #trails = new Map();
  #history = [];
  #flagTimer = 0;

  constructor(address, name) {
    this.node = nodeAt(address);
    this.name = name;
    this.element = byId("tile").content.firstElementChild.cloneNode(true);
    this.canvas = this.#part(".picture");
    this.canvas.setAttribute("aria-label", `Camera ${name}`);
    Object.assign(this.#part("h2"), { textContent: name, title: name });
    new ResizeObserver(() => this.draw()).observe(this.#part(".screen"));
  }

  get selected() {
    return this.frame && resolve(this.frame, this.choice);
  }

  show(frame) {
    this.frame?.picture.close();
    this.frame = frame;
    this.#extendTrails(frame);
    if (frame.scene_change) this.flagSceneChange();
    this.element.style.setProperty("--shape", frame.width / frame.height);
    this.#part(".size").textContent = `${frame.width} × ${frame.height}`;
    this.draw();
  }

  draw() {
    const { frame, canvas } = this;
    if (!frame || !canvas.clientWidth) return;
    const unit = Math.min(devicePixelRatio, 2);
    const [width, height] = [frame.width, frame.height].map((side) => Math.max(1, Math.round(side * this.#scale() * unit)));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const context = canvas.getContext("2d", { alpha: false });
    const zones = [...this.node.sharedZones(), ...this.node.zones(this.name), ...(this.draftZone ? [this.draftZone] : [])];
    context.drawImage(frame.picture, 0, 0, width, height);
    drawRegions(context, frame, this.selected, unit);
    drawMarks(context, frame, this.#trails, zones, unit);
  }

  /** Where a pointer is, as shares of the frame's width and height; outside the picture they pass 0 or 1. */
  shares({ clientX, clientY }) {
    const { left, top, width, height } = this.canvas.getBoundingClientRect();
    return [
      0.5 + (clientX - left - width / 2) / (this.frame.width * this.#scale()),
      0.5 + (clientY - top - height / 2) / (this.frame.height * this.#scale()),
    ];
  }

  showFigures(figures) {
    const drops = Math.max(0, figures.dropped - (this.#history.at(-1) ?? figures).dropped);
    this.#history = [...this.#history.slice(1 - PLOT_SECONDS), { ...figures, drops }];
    const texts = {
      rate: figures.fps === null ? "–" : `${figures.fps.toFixed(figures.fps < 10 ? 1 : 0)} fps`,
      age: figures.age_ms === null ? "–" : `${figures.age_ms.toFixed(figures.age_ms < 10 ? 1 : 0)} ms`,
      drops: figures.dropped.toLocaleString(),
    };
    for (const [figure, text] of Object.entries(texts)) this.#part(`[data-figure=${figure}]`).textContent = text;
    drawPlot(this.#part(".plot"), this.#history);
    this.markStale(figures.stale);
  }

  /** `reason` is null while the camera is live. */
  markStale(reason) {
    this.element.classList.toggle("stale", reason !== null);
    Object.assign(this.#part(".stale-reason"), { textContent: `Stale: ${reason}`, hidden: reason === null });
  }

  flagSceneChange() {
    this.#part(".scene-change").hidden = false;
    clearTimeout(this.#flagTimer);
    this.#flagTimer = setTimeout(() => (this.#part(".scene-change").hidden = true), SCENE_CHANGE_MS);
  }

  #extendTrails({ path, arrived }) {
    // A track without an age is new, or comes from a preset whose ids are only ranks.
    const before = ({ id, age_s }) => (age_s > 0 && this.#trails.get(id)) || [];
    const recent = (fixation) => before(fixation).filter((point) => arrived - point.arrived < TRAIL_MS);
    this.#trails = new Map(path.map((fixation) => [fixation.id, [...recent(fixation), { x: fixation.x, y: fixation.y, arrived }]]));
  }

  #scale() {
    return Math.min(this.canvas.clientWidth / this.frame.width, this.canvas.clientHeight / this.frame.height);
  }

  #part(selector) {
    return this.element.querySelector(selector);
  }
}
