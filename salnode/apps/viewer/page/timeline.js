// A week of visits: a row for each day and a bar for each hour, with the outages.

import { dayKey, dayName, hourName, hoursOf, midnight, seconds } from "./days.js";
import { byId, element, keepChildren, setPressed, setText, showList, update } from "./dom.js";
import { counted } from "./format.js";
import { go, route } from "./route.js";

export const WEEK = 7;

/** The days up to `last`, oldest first. */
export const weekTo = (last) => Array.from({ length: WEEK }, (_, at) => midnight(last, at + 1 - WEEK));

/** The starts of all their hours, and the end of the last. */
export const edgesOf = (days) => [...days.flatMap(hoursOf), seconds(midnight(days.at(-1), 1))];

/** `visits` and `alerts` are counts between the `edgesOf(days)`. Days before the `first` visit are left out. */
export function showTimeline(days, { visits, alerts, outages }, first) {
  const most = Math.max(1, ...visits);
  let at = 0;
  const counts = days.map((day) => ({ day, hours: hoursOf(day).map((start) => ({ start, visits: visits[at], alerts: alerts[at++] })) }));
  const earliest = Math.min(first ?? Infinity, ...outages.map(({ start }) => start), seconds(days.at(-1)));
  const shown = counts.filter(({ day }) => seconds(midnight(day, 1)) > earliest).reverse();
  const makeRow = () => element("li", {}, element("button", { className: "day" }, element("span"), " ", element("small")), element("div", { className: "strip" }));
  const rows = keepChildren(byId("timeline"), shown.length, makeRow);
  shown.forEach(({ day, hours }, row) => {
    const [button, strip] = rows[row].children;
    const [key, total] = [dayKey(day), hours.reduce((sum, hour) => sum + hour.visits, 0)];
    setText(button.firstChild, dayName(day));
    setText(button.lastChild, total.toLocaleString(undefined, { notation: "compact" }));
    update(button, { ariaLabel: `${dayName(day)}, ${counted(total, "visit")}` });
    setPressed(button, route.day === key);
    button.onclick = () => go({ day: route.day === key && !route.hour ? null : key, hour: null });
    const gaps = outages.map((outage) => spanWithin(day, outage)).filter(({ width }) => width >= 0);
    showList(strip, [...gaps, ...hours.map(({ start, visits }) => ({ start, busy: visits > 0 }))], makeCell);
    hours.forEach((hour, number) => hour.visits && showHour(strip.children[gaps.length + number], day, number, hour, most));
  });
}

function spanWithin(day, outage) {
  const [start, end] = [seconds(day), seconds(midnight(day, 1))];
  const [from, to] = [Math.max(outage.start, start), Math.min(outage.end ?? Math.max(outage.start, Date.now() / 1000), end)];
  const percent = (length) => Number(((100 * length) / (end - start)).toFixed(2));
  return { left: percent(from - start), width: to < from ? -1 : percent(to - from) };
}

function makeCell({ left, width, busy }) {
  if (width === undefined) return element(busy ? "button" : "span");
  const gap = element("i");
  Object.assign(gap.style, { left: `${left}%`, width: `${width}%` });
  return gap;
}

function showHour(button, day, number, { start, visits, alerts }, most) {
  const title = `${dayName(day)} from ${hourName(start)}: ${counted(visits, "visit")}${alerts ? `, ${counted(alerts, "alert")}` : ""}`;
  const chosen = route.day === dayKey(day) && route.hour === String(number);
  update(button, { title, ariaLabel: title, className: alerts ? "alerts" : "" });
  setPressed(button, chosen);
  button.style.setProperty("--share", `${15 + 80 * Math.sqrt(visits / most)}%`);
  button.onclick = () => go({ day: dayKey(day), hour: chosen ? null : number });
}
