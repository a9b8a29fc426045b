// Visits as cards under their days, with the outages between them.

import { dayName } from "./days.js";
import { byId, element, showList } from "./dom.js";
import { capitalised, clockTime, dateAndTime, duration, shortAddress } from "./format.js";
import { addressOf, follow, route } from "./route.js";

const CAUSES = {
  camera_lost: (outage) => `Camera ${placeOf(outage)} was down`,
  node_lost: ({ node }) => `The node at ${shortAddress(node)} was silent`,
  node_stopped: ({ node }) => `The node at ${shortAddress(node)} was stopped`,
  events_lost: ({ node }) => `Events of the node at ${shortAddress(node)} were lost`,
};

let namesakes = new Set();

/** `cameras` has each one's name and node. Those that share a name are then shown with their nodes. */
export function noteCameras(cameras) {
  const names = cameras.map(([name]) => name);
  namesakes = new Set(names.filter((name, at) => names.indexOf(name) !== at));
}

export const hasNamesake = (camera) => namesakes.has(camera);
export const placeOf = ({ camera, node }) => (hasNamesake(camera) ? `${camera} on ${shortAddress(node)}` : camera);
export const titleOf = ({ kind, removed, rested }) => capitalised(kind) + (removed ? " taken away" : rested ? " came to rest" : "");
export const lengthOf = ({ start, end }) => (end === null ? "still there" : duration(end - start));

/** The name of the log's file is in the query, so that a better snapshot is not hidden by the browser's cache. */
export const fileOf = (visit, name) => `visits/${encodeURIComponent(visit.key)}/${name}?${encodeURIComponent(visit.snapshot)}`;

export function describeOutage(outage) {
  const { cause, start, end } = outage;
  const text = CAUSES[cause]?.(outage) ?? cause;
  return end === null ? `${text.replace(" was ", " has been ")} since ${dateAndTime(start)}` : `${text} for ${duration(end - start)}, from ${dateAndTime(start)}`;
}

/** Both are newest first. An outage that still lasts comes before all else. */
export function listVisits(visits, outages) {
  const items = outages.filter(({ end }) => end === null).map((outage) => ({ outage: describeOutage(outage) }));
  let heading;
  for (const one of [...visits, ...outages.filter(({ end }) => end !== null)].sort((one, other) => other.start - one.start)) {
    if (heading !== (heading = dayName(new Date(one.start * 1000)))) items.push({ heading });
    items.push(one.key ? { key: one.key } : { outage: describeOutage(one) });
  }
  showList(byId("visits"), items, ({ heading, outage, key }) => {
    if (heading) return element("li", { className: "date" }, element("h3", {}, heading));
    if (outage) return element("li", { className: "outage" }, outage);
    return element("li", { className: "visit", id: `visit-${key}` }, element("a", { onclick: follow }));
  });
  for (const visit of visits) fillCard(byId(`visit-${visit.key}`).firstChild, visit);
}

/** The link itself stays while its visit changes, and so keeps the focus. */
function fillCard(link, visit) {
  link.href = addressOf({ ...route, visit: visit.key });
  const start = new Date(visit.start * 1000);
  const parts = [
    { picture: visit.snapshot && fileOf(visit, "thumbnail.jpg") },
    { line: [["b", titleOf(visit)], ["small", placeOf(visit) + (visit.zones.length ? ` · ${visit.zones.join(", ")}` : "")]] },
    { line: [["small", dayName(start)], ["small", clockTime(visit.start)]] },
    { badge: "length", text: (visit.clip ? "▶\uFE0E " : "") + lengthOf(visit) },
    ...(visit.alert ? [{ badge: "alert", text: "Alert" }] : []),
  ];
  showList(link, parts, ({ picture, line, badge, text }) => {
    if (line) return element("p", {}, ...line.map(([tag, words]) => element(tag, {}, words)));
    if (badge) return element("span", { className: `badge ${badge}` }, text);
    const blank = element("span", { className: "thumbnail" }, "No picture");
    if (!picture) return blank;
    const image = element("img", { className: "thumbnail", alt: "", loading: "lazy", src: picture });
    image.onerror = () => image.replaceWith(Object.assign(blank, { shown: image.shown }));
    return image;
  });
}
