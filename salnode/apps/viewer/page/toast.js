// A brief word on what was done or refused.

import { byId, setText } from "./dom.js";

const DONE_MS = 3000;
const LONG_MS = 8000;

let timer;

/** With `undo`, a function, it offers a button for that. */
export function toast(text, { refused = false, undo = null } = {}) {
  for (const id of ["toast-text", "spoken"]) setText(byId(id), text);
  Object.assign(byId("toast"), { className: refused ? "refused" : "", hidden: false });
  Object.assign(byId("toast-undo"), { hidden: !undo, onclick: undo });
  clearTimeout(timer);
  timer = setTimeout(hideToast, refused || undo ? LONG_MS : DONE_MS);
}

export const hideToast = () => (byId("toast").hidden = true);
export const refuse = (error) => toast(`Not done: ${error.message}`, { refused: true });
