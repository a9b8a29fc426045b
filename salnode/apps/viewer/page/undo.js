// The changes of settings that this page has made, and taking them back, newest first. A reload keeps them.

import { byId, remembered } from "./dom.js";
import { nodeAt } from "./node.js";
import { hideToast, refuse, toast } from "./toast.js";

const MOST_STEPS = 100;

const memory = remembered("sessionStorage", "salnode-undo");
const steps = memory.read() ?? [];

/**
 * Wait for a request to `node`, and keep the way back. Changes of one `gesture`, such as a slider's drag, are one step
 * and are not announced.
 */
export async function undoable(node, request, label, gesture = null) {
  const { undo } = await request;
  const continued = gesture && gesture === steps.at(-1)?.gesture;
  const changed = Object.keys(undo).length > 0;
  if (changed && !continued) steps.push({ address: node.address, undo, label, gesture });
  steps.splice(0, steps.length - MOST_STEPS);
  show();
  if (gesture) hideToast();
  else toast(`${label}.`, { undo: changed ? undoLast : null });
}

async function undoLast() {
  const step = steps.pop();
  if (!step) return;
  hideToast();
  try {
    await nodeAt(step.address).ask({ op: "set", changes: step.undo });
    toast(`Undone: ${step.label}.`);
  } catch (error) {
    if (!error.refused) steps.push(step); // it can be tried again when the node is back
    refuse(error);
  }
  show();
}

function show() {
  memory.write(steps);
  Object.assign(byId("undo"), { disabled: !steps.length, title: steps.length ? `Undo: ${steps.at(-1).label}` : "Nothing to undo" });
}

byId("undo").onclick = undoLast;
show();
