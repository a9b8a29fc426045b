// Drawing a zone, or changing one: a tool for the picture (see pointing.js), and the form beside it.

import { byId, element, keepChildren, setText, showList, showText } from "./dom.js";
import { typedNumber } from "./format.js";
import { movedByKey, useTool, withinFrame } from "./pointing.js";
import { undoable } from "./undo.js";
import { boundsOf, placeFor, rectangleBetween } from "./zone-shapes.js";

const LEAST_SIDE = 0.01;
const MOST_CORNERS = 256;
const DAY_S = 86400;

const kindBoxes = () => [...byId("zone-kinds").querySelectorAll("input")];

export function offerKinds(kinds) {
  showList(byId("zone-kinds"), kinds, (kind) => element("label", { className: "tick" }, element("input", { type: "checkbox", value: kind }), kind));
}

export class ZoneEditor {
  #tile;
  #camera;
  #points;
  /** The corner that was touched last. */
  #current = -1;
  /** While a new outline is tapped out, each corner follows the last. Later ones go into the nearest side. */
  #tracing;
  #spanning = false;

  constructor(tile, { camera, old = null, name = "", points = [], action = "ignore", kinds = [], min_inside_s = 0 }) {
    [this.#tile, this.#camera, this.#points, this.#tracing] = [tile, camera, [...points], !points.length];
    this.replaces = old;
    setText(byId("zone-title"), old === null ? "New zone" : `Edit the zone${camera === null ? " of every camera" : ""}`);
    byId("zone-name").value = name;
    byId("zone-action").value = action;
    byId("zone-seconds").value = min_inside_s;
    for (const box of kindBoxes()) box.checked = kinds.includes(box.value);
    byId("cancel-zone").onclick = () => useTool(tile, null);
    byId("remove-corner").onclick = () => this.#remove(this.#current);
    byId("zone-editor").oninput = () => this.#show();
    byId("zone-editor").onsubmit = (event) => {
      event.preventDefault();
      this.#save();
    };
    byId("zone-overview").hidden = true;
    byId("zone-editor").hidden = false;
    this.#show();
  }

  shape() {
    return { action: byId("zone-action").value, points: this.#points };
  }

  tap(point) {
    if (this.#points.length === MOST_CORNERS) return;
    this.#current = this.#tracing || this.#points.length < 3 ? this.#points.length : placeFor(this.#points, point);
    this.#points.splice(this.#current, 0, point);
    this.#show();
  }

  drag(from, to, done) {
    if (this.#points.length && !this.#spanning) return;
    [this.#points, this.#spanning, this.#tracing] = [rectangleBetween(from, to), !done, false];
    this.#show();
  }

  end() {
    const focusWasHere = byId("zone-editor").contains(document.activeElement) || this.#tile.element.contains(document.activeElement);
    this.#tile.part(".handles").replaceChildren();
    byId("zone-editor").hidden = true;
    byId("zone-overview").hidden = false;
    if (focusWasHere) byId("draw-zone").focus({ preventScroll: true });
  }

  #show() {
    const count = this.#points.length;
    const handles = keepChildren(this.#tile.part(".handles"), count, () => element("button"));
    this.#points.forEach((_, at) => this.#showHandle(handles[at], at));
    const hint = count < 3 ? "Tap the picture at each corner, or drag a rectangle." : "Drag a corner to move it, or tap the picture to add one.";
    setText(byId("zone-hint"), hint);
    showText(byId("zone-refusal"), "");
    byId("zone-alert").hidden = byId("zone-action").value !== "alert";
    byId("save-zone").disabled = count < 3;
    byId("remove-corner").disabled = this.#current < 0;
    this.#tile.draw();
  }

  #showHandle(handle, at) {
    const [x, y] = this.#points[at];
    const move = (point) => {
      [this.#points[at], this.#current] = [point, at];
      this.#show();
    };
    Object.assign(handle.style, { left: `${100 * x}%`, top: `${100 * y}%` });
    handle.className = at === this.#current ? "current" : "";
    handle.ariaLabel = `Corner ${at + 1}, ${Math.round(100 * x)}% across and ${Math.round(100 * y)}% down`;
    handle.onfocus = () => move(this.#points[at]);
    handle.onpointerdown = (pressed) => {
      // The corner keeps its distance from the finger, which would otherwise hide it.
      const grip = this.#tile.shares(pressed).map((share, axis) => share - this.#points[at][axis]);
      handle.setPointerCapture(pressed.pointerId);
      handle.onpointermove = (moved) => move(withinFrame(this.#tile.shares(moved).map((share, axis) => share - grip[axis])));
      handle.onlostpointercapture = () => (handle.onpointermove = null);
      move(this.#points[at]);
    };
    handle.onkeydown = (event) => {
      const moved = movedByKey(this.#points[at], event);
      if (!moved && event.key !== "Delete" && event.key !== "Backspace") return;
      event.preventDefault();
      if (moved) move(moved);
      else this.#remove(at);
    };
  }

  #remove(at) {
    this.#points.splice(at, 1);
    this.#current = this.#points.length ? Math.max(0, at - 1) : -1;
    this.#tracing ||= !this.#points.length;
    this.#show();
    (this.#tile.part(".handles").children[this.#current] ?? this.#tile.canvas).focus({ preventScroll: true });
  }

  async #save() {
    const { node } = this.#tile;
    const name = byId("zone-name").value.trim();
    byId("save-zone").disabled = true;
    try {
      const request = node.ask({ op: "edit_zone", camera: this.#camera, old: this.replaces, name, zone: this.#zone() });
      await undoable(node, request, `Saved ${name ? `“${name}”` : "the zone"}`);
      if (this.#tile.tool === this) useTool(this.#tile, null);
    } catch (error) {
      byId("save-zone").disabled = false;
      showText(byId("zone-refusal"), `Not saved: ${error.message}.`);
    }
  }

  #zone() {
    const { action, points } = this.shape();
    const [left, top, right, bottom] = boundsOf(points);
    if (Math.min(right - left, bottom - top) < LEAST_SIDE) throw new Error("the zone is too thin");
    if (action === "ignore") return { action, points };
    const min_inside_s = typedNumber(byId("zone-seconds").value || "0");
    if (!(min_inside_s >= 0 && min_inside_s <= DAY_S)) throw new Error(`the seconds inside must be a number from 0 to ${DAY_S}`);
    return { action, points, min_inside_s, kinds: kindBoxes().filter((box) => box.checked).map((box) => box.value) };
  }
}
