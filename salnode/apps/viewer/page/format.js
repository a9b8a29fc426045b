// Numbers, times and names as people read them.

const HALF_A_YEAR_MS = 183 * 86400e3;

export const shortAddress = (address) => address.replace("tcp://", "");
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
export const clockTime = (seconds) => new Date(seconds * 1000).toLocaleTimeString();

/** The number that someone has typed, with a point or a comma; otherwise NaN. */
export const typedNumber = (text) => (text.trim() ? Number(text.replace(",", ".").replace("−", "-")) : NaN);

export function rate(fps) {
  return `${fps < 0.095 ? fps.toPrecision(1) : fps.toFixed(fps < 9.95 ? 1 : 0)} fps`;
}

export function duration(seconds) {
  if (seconds < 9.95) return `${seconds.toFixed(1)} s`;
  const [whole, minutes] = [Math.round(seconds), Math.round(seconds / 60)];
  if (whole < 60) return `${whole} s`;
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)} h ${minutes % 60} min` : `${Math.round(minutes / 1440)} days`;
}

export function shortDate(date) {
  const year = Math.abs(Date.now() - date) < HALF_A_YEAR_MS ? undefined : "numeric";
  return date.toLocaleDateString(undefined, { weekday: "short", day: "numeric", month: "short", year });
}

export const dateAndTime = (seconds) => `${shortDate(new Date(seconds * 1000))}, ${clockTime(seconds)}`;
