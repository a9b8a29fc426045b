// The Events tab, newest first.

import { byId, element } from "./dom.js";

const MOST_EVENTS = 200;
const TEXTS = {
  appear: ({ fixation }) => `#${fixation.id} appeared`,
  leave: ({ fixation }) => `#${fixation.id} left after ${fixation.age_s.toFixed(1)} s`,
  scene_change: () => "Scene change",
  camera_lost: () => "Camera lost",
  camera_back: () => "Camera back",
};

export const clearEvents = () => byId("event-list").replaceChildren();

export function listEvent(event) {
  const when = new Date(event.stamp_ns / 1e6);
  const time = element("time", { title: when.toLocaleString() }, when.toLocaleTimeString());
  const text = element("span", {}, TEXTS[event.kind](event));
  byId("event-list").prepend(element("li", { className: event.kind }, text, time, element("small", {}, event.camera)));
  byId("event-list").children[MOST_EVENTS]?.remove();
}
