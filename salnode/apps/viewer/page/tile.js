// One camera: its picture with the overlay, and its figures.

import { byId, setText, showText, update } from "./dom.js";
import { drawMarks } from "./draw-marks.js";
import { drawRegions } from "./draw-regions.js";
import { drawPointer, drawZone } from "./draw-zones.js";
import { dateAndTime, rate, shortAddress } from "./format.js";
import { resolve } from "./frame.js";
import { layers, mappedFactor, mapValues } from "./layers.js";
import { nodeAt } from "./node.js";
import { drawPlot, PLOT_SECONDS } from "./plot.js";
import { zonesIn } from "./zone-shapes.js";

const TRAIL_MS = 1500;
const SCENE_CHANGE_MS = 1500;

export class Tile {
  frame = null;
  /** What the node has in force now, which a paused frame may not show. */
  steering = null;
  /** Why the picture is not live, or null. */
  stale = null;
  /** What is selected; see `choose` in frame.js. */
  choice = null;
  /** What takes the pointer in place of selecting; see pointing.js. */
  tool = null;
  /** The keyboard's pointer, while it shows. */
  pointer = null;
  longestPath = 0;
  #namesNode = false;
  #room = [0, 0];
  #trails = new Map();
  #history = [];
  #flagTimer = 0;

  constructor(address, name) {
    this.node = nodeAt(address);
    this.name = name;
    this.element = byId("tile").content.firstElementChild.cloneNode(true);
    this.canvas = this.part(".picture");
    Object.assign(this.part("h2"), { textContent: name, title: name });
    new ResizeObserver(([{ contentRect }]) => {
      this.#room = [contentRect.width, contentRect.height];
      this.draw();
    }).observe(this.part(".screen"));
  }

  get source() {
    return [this.node.address, this.name];
  }

  get label() {
    return this.#namesNode ? `${this.name} on ${shortAddress(this.node.address)}` : this.name;
  }

  get selected() {
    return this.frame && resolve(this.frame, this.choice);
  }

  /** With several nodes, a camera's name alone may be another's too. */
  nameNode(namesNode) {
    this.#namesNode = namesNode;
    update(this.canvas, { ariaLabel: `Camera ${this.label}. The arrow keys move a pointer, and Enter chooses.` });
    update(this.part(".enlarge"), { ariaLabel: `Enlarge ${this.label}` });
    const size = this.frame && `${this.frame.width} × ${this.frame.height}`;
    setText(this.part(".origin"), namesNode ? shortAddress(this.node.address) : (size ?? ""));
  }

  show(frame) {
    const before = this.frame;
    before?.picture.close();
    this.frame = Object.assign(frame, { versions: this.node.versions });
    this.steering = frame.steering;
    this.#extendTrails(frame);
    if (frame.scene_change) this.flagSceneChange();
    if (frame.width !== before?.width || frame.height !== before?.height) {
      this.element.style.setProperty("--shape", frame.width / frame.height);
      this.nameNode(this.#namesNode);
    }
    this.draw();
  }

  draw() {
    const { frame, canvas, tool } = this;
    if (!frame || !this.#room[0]) return;
    const unit = Math.min(devicePixelRatio, 2);
    const [width, height] = this.#shownSize().map((side) => Math.max(1, Math.round(side * unit)));
    update(canvas, { width, height });
    const context = canvas.getContext("2d", { alpha: false });
    const heat = mapValues(frame);
    showText(this.part(".no-factor"), mappedFactor() && !heat && `This camera does not compute “${mappedFactor()}”`);
    context.drawImage(frame.picture, 0, 0, width, height);
    drawRegions(context, frame, layers, heat, this.selected, unit);
    for (const zone of zonesIn(this.node.settingsOf(this.name)?.camera ?? {})) {
      if (String(zone.old) !== String(tool?.replaces)) drawZone(context, zone, unit);
    }
    drawMarks(context, frame, layers, this.#trails, unit);
    if (tool) {
      drawZone(context, tool.shape(), unit);
      Object.assign(this.part(".handles").style, { width: `${width / unit}px`, height: `${height / unit}px` });
    }
    if (this.pointer) drawPointer(context, this.pointer, unit);
  }

  /** Where a pointer is, as shares of the frame's width and height; outside the picture they pass 0 or 1. */
  shares({ clientX, clientY }) {
    const { left, top, width, height } = this.canvas.getBoundingClientRect();
    const [shownWidth, shownHeight] = this.#shownSize();
    return [0.5 + (clientX - left - width / 2) / shownWidth, 0.5 + (clientY - top - height / 2) / shownHeight];
  }

  showFigures(figures) {
    const drops = Math.max(0, figures.dropped - (this.#history.at(-1) ?? figures).dropped);
    this.#history = [...this.#history.slice(1 - PLOT_SECONDS), { ...figures, drops }];
    this.#showTexts({
      rate: figures.fps === null ? "–" : rate(figures.fps),
      age: figures.age_ms === null ? "–" : `${figures.age_ms.toFixed(figures.age_ms < 10 ? 1 : 0)} ms`,
      drops: figures.dropped.toLocaleString(),
    });
    drawPlot(this.part(".plot"), this.#history);
    this.#markStale(figures.stale, figures.last_frame_s, true);
  }

  /** The page has lost the viewer, so nothing is known of the camera. */
  disconnect() {
    this.#history = [];
    this.#showTexts({ rate: "–", age: "–", drops: "–" });
    drawPlot(this.part(".plot"), this.#history);
    this.#markStale("no connection", null, false);
  }

  flagSceneChange() {
    this.part(".scene-change").hidden = false;
    clearTimeout(this.#flagTimer);
    this.#flagTimer = setTimeout(() => (this.part(".scene-change").hidden = true), SCENE_CHANGE_MS);
  }

  part(selector) {
    return this.element.querySelector(selector);
  }

  #showTexts(texts) {
    for (const [figure, text] of Object.entries(texts)) setText(this.part(`[data-figure=${figure}]`), text);
  }

  #markStale(reason, lastFrameSeconds, dismissible) {
    this.stale = reason;
    this.element.classList.toggle("stale", reason !== null);
    update(this.part(".stale-notice"), { hidden: reason === null });
    if (reason === null) return;
    setText(this.part(".stale-reason"), `Stale: ${reason}`);
    showText(this.part(".last-frame"), lastFrameSeconds && `Last frame: ${dateAndTime(lastFrameSeconds)}`);
    this.part(".forget").hidden = !dismissible;
  }

  #extendTrails({ path, arrived }) {
    // A track without an age is new, or comes from a preset whose ids are only ranks.
    const before = ({ id, age_s }) => (age_s > 0 && this.#trails.get(id)) || [];
    const recent = (fixation) => before(fixation).filter((point) => arrived - point.arrived < TRAIL_MS);
    this.#trails = new Map(path.map((fixation) => [fixation.id, [...recent(fixation), { x: fixation.x, y: fixation.y, arrived }]]));
  }

  #shownSize() {
    const { width, height } = this.frame;
    const scale = Math.min(this.#room[0] / width, this.#room[1] / height);
    return [width * scale, height * scale];
  }
}
