// Days and hours in the browser's time zone. A day may have 23 or 25 hours.

import { shortDate } from "./format.js";

export const HOUR_S = 3600;

export const seconds = (date) => date.getTime() / 1000;

/** The midnight that begins a date's day, or a day some `later`. */
export const midnight = (date, later = 0) => new Date(date.getFullYear(), date.getMonth(), date.getDate() + later);

/** As 2027-01-31. */
export function dayKey(date) {
  const padded = (number, digits) => String(number).padStart(digits, "0");
  return `${padded(date.getFullYear(), 4)}-${padded(date.getMonth() + 1, 2)}-${padded(date.getDate(), 2)}`;
}

export function parseDay(key) {
  const date = new Date(`${key}T12:00`);
  return Number.isNaN(date.getTime()) ? null : midnight(date);
}

export function dayName(date) {
  const isDay = (later) => dayKey(date) === dayKey(midnight(new Date(), later));
  return isDay(0) ? "Today" : isDay(-1) ? "Yesterday" : shortDate(date);
}

/** When each of a day's hours begins, in seconds. */
export function hoursOf(day) {
  const [start, end] = [seconds(day), seconds(midnight(day, 1))];
  return Array.from({ length: Math.ceil((end - start) / HOUR_S) }, (_, hour) => start + hour * HOUR_S);
}

export const hourName = (time) => new Date(time * 1000).toLocaleTimeString(undefined, { hour: "numeric", minute: "2-digit" });
