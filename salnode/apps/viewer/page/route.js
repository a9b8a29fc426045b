// Where the user is. It lives in the address, so a reload keeps it, it can be shared, and Back goes back.

const read = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const listeners = [];

/** `view`, `tab`, `node` and `camera`; for the review also `visit` and its filters. */
export let route = read();

export function addressOf(place) {
  return `#${new URLSearchParams(Object.entries(place).filter(([, value]) => value != null))}`;
}

/** Change parts of the route; null removes one. With `replace`, Back skips the place that is left. */
export function go(changes, { replace = false } = {}) {
  const address = addressOf({ ...route, ...changes });
  if (address === addressOf(route)) return;
  if (replace) history.replaceState(history.state, "", address);
  else history.pushState({ from: addressOf(route) }, "", address);
  changed();
}

/** Undo `changes` by going back if that is where the user came from, so that closing things leaves no trail. */
export function leave(changes) {
  if (history.state?.from === addressOf({ ...route, ...changes })) history.back();
  else go(changes);
}

/** A link's click handler: it goes to the link's own address, unless a new tab was asked for. */
export function follow(event) {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const cleared = Object.fromEntries(Object.keys(route).map((key) => [key, null]));
  go({ ...cleared, ...Object.fromEntries(new URLSearchParams(event.currentTarget.hash.slice(1))) });
}

export const onRoute = (listener) => listeners.push(listener);

function changed() {
  route = read();
  for (const listener of listeners) listener();
}

addEventListener("popstate", changed);
