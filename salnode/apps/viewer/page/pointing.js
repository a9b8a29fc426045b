// Mouse, touch and keys on an enlarged picture. They select a region, unless a tool has taken them.
//
// A tool has `tap(point)`, `drag(from, to, done)`, `shape()` to draw, and `end()`. Points are shares of the frame.

import { choose } from "./frame.js";

const LEAST_DRAG_PIXELS = 8;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const [STEP, SMALL_STEP] = [0.04, 0.005];

export const withinFrame = (point) => point.map((share) => Math.round(1000 * Math.max(0, Math.min(1, share))) / 1000);

/** Where an arrow key moves a point to, or null for any other key. */
export function movedByKey(point, { key, shiftKey, altKey, ctrlKey, metaKey }) {
  if (!ARROWS[key] || altKey || ctrlKey || metaKey) return null;
  return withinFrame(point.map((share, axis) => share + ARROWS[key][axis] * (shiftKey ? SMALL_STEP : STEP)));
}

/** Give the picture to a tool, or with null take it back. */
export function useTool(tile, tool) {
  const before = tile.tool;
  tile.tool = tool;
  tile.element.classList.toggle("drawing", Boolean(tool));
  before?.end();
  tile.draw();
  if (tool) tile.canvas.focus({ preventScroll: true });
}

/** `selected` is called when the selection has changed. */
export function listenToPicture(tile, selected) {
  const { canvas } = tile;
  let pointer = [0.5, 0.5];
  let dragged = false;

  function tap([x, y]) {
    if (!tile.frame) return;
    if (tile.tool) return tile.tool.tap(withinFrame([x, y]));
    const inside = x >= 0 && x <= 1 && y >= 0 && y <= 1;
    tile.choice = inside ? choose(tile.frame, x * tile.frame.width - 0.5, y * tile.frame.height - 0.5) : null;
    selected();
  }

  function showPointer(shown) {
    tile.pointer = shown ? pointer : null;
    tile.draw();
  }

  canvas.onpointerdown = (pressed) => {
    dragged = false;
    showPointer(false);
    if (!tile.tool || !tile.frame || pressed.button !== 0 || !pressed.isPrimary) return;
    const from = withinFrame(tile.shares(pressed));
    const follow = (event, done) => {
      if (event.pointerId !== pressed.pointerId) return;
      dragged ||= Math.hypot(event.clientX - pressed.clientX, event.clientY - pressed.clientY) >= LEAST_DRAG_PIXELS;
      if (dragged) tile.tool?.drag(from, withinFrame(tile.shares(event)), done);
    };
    canvas.setPointerCapture(pressed.pointerId);
    canvas.onpointermove = (moved) => follow(moved, false);
    canvas.onpointerup = (lifted) => follow(lifted, true);
    canvas.onlostpointercapture = () => (canvas.onpointermove = canvas.onpointerup = null);
  };
  canvas.onclick = (event) => dragged || (tile.frame && tap(tile.shares(event)));
  canvas.onfocus = () => showPointer(canvas.matches(":focus-visible"));
  canvas.onblur = () => showPointer(false);
  canvas.onkeydown = (event) => {
    const moved = movedByKey(pointer, event);
    if (!moved && event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    if (moved) pointer = moved;
    else tap(pointer);
    showPointer(true);
  };
}
