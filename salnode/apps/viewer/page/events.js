// The list of the latest events of every kind, newest first.

import { byId, element } from "./dom.js";
import { capitalised, duration, shortAddress } from "./format.js";

const MOST_EVENTS = 200;
const TEXTS = {
  appear: () => "appeared",
  leave: ({ fixation }) => `left after ${duration(fixation.age_s)}`,
  zone_enter: ({ zone }) => `entered “${zone}”`,
  zone_leave: ({ zone }) => `left “${zone}”`,
  rest: () => "came to rest",
  removed: () => "was taken away",
  hold_lost: () => "is no longer held",
};

export const clearEvents = () => byId("event-list").replaceChildren();

export function listEvent(event, manyNodes) {
  const { kind, fixation, camera, node, heard_s } = event;
  const happened = (fixation && TEXTS[kind]?.(event)) || kind.replaceAll("_", " ");
  const text = capitalised(fixation ? `${fixation.kind} with id ${fixation.id} ${happened}` : happened);
  const when = new Date(heard_s * 1000);
  const time = element("time", { title: when.toLocaleString() }, when.toLocaleTimeString());
  const place = element("small", {}, manyNodes ? `${camera} on ${shortAddress(node)}` : camera);
  byId("event-list").prepend(element("li", { className: kind }, element("span", {}, text), time, place));
  byId("event-list").children[MOST_EVENTS]?.remove();
}
