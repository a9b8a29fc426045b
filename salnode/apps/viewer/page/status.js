// How the nodes and the connection are doing: the header, and what shows in place of cameras.

import { byId, element, keepChildren, setText, showText, update } from "./dom.js";
import { shortAddress } from "./format.js";

const FIRST_START = "Its first start compiles the vision code, which takes a minute or two.";

/** `starting` says that nodes not yet heard are known to be on their way. */
export function showNodes(nodes, starting) {
  const makePill = () => element("li", {}, element("b"), element("span"), element("span", { className: "detail" }));
  const pills = keepChildren(byId("nodes"), nodes.length, makePill);
  nodes.forEach(({ address, stale, seen, processed, dropped, rejected }, at) => {
    const [state, name, detail] = pills[at].children;
    const [done, lost, refused] = [processed, dropped, rejected].map((count) => count.toLocaleString());
    const totals = `${done} processed · ${lost} dropped · ${refused} rejected`;
    const awaited = stale && starting && !seen;
    update(pills[at], { className: awaited ? "starting" : stale ? "stale" : "", title: `The node's frames: ${totals}` });
    setText(state, !stale ? "Live" : awaited ? "Starting" : seen ? "Stale" : "No node");
    setText(name, shortAddress(address));
    setText(detail, seen && nodes.length === 1 ? ` · ${totals}` : "");
  });
  const [title, advice, command] = waitingFor(nodes, starting);
  setText(byId("waiting-for"), title);
  setText(byId("waiting-advice"), advice);
  showText(byId("waiting-command"), command);
}

function waitingFor(nodes, starting) {
  if (nodes.some(({ stale }) => !stale)) {
    return ["Waiting for a camera", ...(starting ? ["It will show here by itself."] : ["It will show here by itself. To start one:", "salnode camera 0"])];
  }
  if (starting && !nodes.some(({ seen }) => seen)) return ["Starting the node", `${FIRST_START} The picture will show here by itself.`];
  return ["Waiting for a node", `One that is starting will show here by itself. ${FIRST_START} To start one:`, "salnode run"];
}

export const showConnected = () => showText(byId("offline"), "");

export async function showDisconnected() {
  byId("nodes").replaceChildren();
  const response = await fetch("page/icon.svg", { method: "HEAD", cache: "no-store" }).catch(() => null);
  const text = response?.status === 401 ? "The viewer has a new token: open the address that it printed." : "Lost the connection to the viewer. Reconnecting…";
  if (!byId("nodes").children.length) showText(byId("offline"), text);
}
