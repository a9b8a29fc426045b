// The tabs beside the cameras. The address says which is open.

import { byId, update } from "./dom.js";
import { go, route } from "./route.js";

const tabs = [...document.querySelectorAll("[role=tab]")];
const panelOf = (tab) => byId(tab.getAttribute("aria-controls"));

export function showTab() {
  const open = tabs.find((tab) => panelOf(tab).id === route.tab) ?? tabs[0];
  for (const tab of tabs) {
    update(tab, { ariaSelected: String(tab === open), tabIndex: tab === open ? 0 : -1 });
    update(panelOf(tab), { hidden: tab !== open });
  }
}

function open(tab) {
  go({ tab: tab === tabs[0] ? null : panelOf(tab).id }, { replace: true });
  tab.focus({ preventScroll: true });
  panelOf(tab).scrollIntoView(); // on a phone it may lie below the cameras
}

tabs.forEach((tab, at) => {
  tab.onclick = () => open(tab);
  tab.onkeydown = (event) => {
    const next = { ArrowLeft: at - 1, ArrowRight: (at + 1) % tabs.length, Home: 0, End: -1 }[event.key];
    if (next === undefined || event.altKey) return;
    event.preventDefault();
    open(tabs.at(next));
  };
});
