// A slider that a scrolling finger cannot move. The browser's own jumps to wherever a touch lands, so it gets only keys.

import { element } from "./dom.js";

const LOGARITHMIC_RATIO = 100;
const LEAST_SWIPE_PIXELS = 12;
const THUMB_PIXELS = 16;

/**
 * `began` is called as a drag or a run of keys starts, and `moved` with each value. A wide range gets a curved scale, so
 * that the small values in everyday use have room.
 */
export function makeSlider({ key, kind, low, high }, began, moved) {
  const same = (value) => value;
  let [forth, back] = [same, same];
  if (low > 0 && high / low >= LOGARITHMIC_RATIO) [forth, back] = [Math.log, Math.exp];
  if (low < 0) [forth, back] = [Math.asinh, Math.sinh];
  const span = forth(high) - forth(low);
  const input = element("input", { type: "range", min: 0, max: 1, step: "any", ariaLabel: `${key} slider` });
  const track = element("div", { className: "slider" }, input);
  let shown;

  function read() {
    const value = back(forth(low) + input.valueAsNumber * span);
    const rounded = kind === "int" ? Math.round(value) : Number(Number(value.toFixed(3)).toPrecision(3));
    return Math.max(low, Math.min(high, rounded));
  }

  function report() {
    if (shown !== (shown = read())) moved((input.ariaValueText = shown));
  }

  function slideTo(share) {
    input.value = share;
    report();
  }

  input.onfocus = began;
  input.oninput = report;
  track.onpointerdown = (pressed) => {
    if (pressed.button !== 0 || input.matches(":disabled")) return;
    const { left, width } = track.getBoundingClientRect();
    const shareAt = ({ clientX }) => (clientX - left - THUMB_PIXELS / 2) / (width - THUMB_PIXELS);
    // A mouse takes the thumb at once. A finger must first move sideways, and then pushes it from where it is.
    let grip = pressed.pointerType === "mouse" ? 0 : null;
    began();
    track.setPointerCapture(pressed.pointerId);
    track.onlostpointercapture = () => (track.onpointermove = null);
    track.onpointermove = (event) => {
      const [across, down] = [event.clientX - pressed.clientX, event.clientY - pressed.clientY].map(Math.abs);
      if (grip !== null) slideTo(shareAt(event) - grip);
      else if (across > LEAST_SWIPE_PIXELS && across > 2 * down) grip = shareAt(event) - input.valueAsNumber;
    };
    if (grip !== null) slideTo(shareAt(pressed));
  };

  return {
    track,
    show(value) {
      if (value === shown) return;
      input.value = (forth(value) - forth(low)) / span;
      input.ariaValueText = shown = value;
    },
  };
}
