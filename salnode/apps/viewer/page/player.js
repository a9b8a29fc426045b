// The visit that the address names: its clip, or else its snapshot with the visitor marked.

import { byId, element, setText, showList, update } from "./dom.js";
import { dateAndTime } from "./format.js";
import { go, leave, route } from "./route.js";
import { fileOf, lengthOf, placeOf, titleOf } from "./visit-list.js";

const dialog = byId("visit");

function svg(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

export function closePlayer() {
  byId("player").replaceChildren();
  if (dialog.open) dialog.close();
}

/** `listed` are the visits behind it, to step through. `logged` says whether there can be clips. */
export async function showPlayer(listed, logged) {
  const key = route.visit;
  if (!key) return closePlayer();
  const at = listed.findIndex((visit) => visit.key === key);
  for (const [button, other] of [["visit-newer", listed[at - 1]], ["visit-older", at >= 0 && listed[at + 1]]]) {
    if (!other && document.activeElement === byId(button)) byId("close-visit").focus();
    update(byId(button), { disabled: !other, onclick: () => go({ visit: other.key }, { replace: true }) });
  }
  const response = await fetch(`visits/${encodeURIComponent(key)}`).catch(() => null);
  const answer = await (response?.ok ? response.json() : response?.text());
  if (route.visit !== key) return;
  if (response?.ok) show(answer, logged);
  else if (response || !dialog.open) showMissing(answer ?? "The viewer cannot be reached.");
  if (!dialog.open) dialog.showModal();
}

function show(visit, logged) {
  const zones = visit.zones.length ? `in ${visit.zones.join(", ")}` : "";
  setText(byId("visit-title"), `${titleOf(visit)} · ${placeOf(visit)}`);
  setText(byId("visit-facts"), [dateAndTime(visit.start), lengthOf(visit), zones, visit.alert && "raised an alert"].filter(Boolean).join(" · "));
  const clip = `visits/${encodeURIComponent(visit.key)}/clip.mp4`;
  update(byId("download"), { hidden: !visit.clip, href: clip, download: `${visit.kind}-${new Date(visit.start * 1000).toISOString().slice(0, 19).replaceAll(":", "")}Z.mp4` });
  showList(byId("player"), visit.clip ? [clip] : visit.snapshot ? [[visit.key, visit.snapshot]] : [], () => (visit.clip ? makeVideo(visit, clip) : makeSnapshot(visit)));
  const missing = !logged ? "Clips need an event log." : visit.end === null ? "Its clip comes when it has ended." : "It has no clip.";
  const unplayable = byId("player").firstChild?.error ? "The clip cannot be played here." : "";
  setText(byId("visit-note"), visit.clip ? unplayable : missing);
}

function showMissing(reason) {
  setText(byId("visit-title"), "Visit not found");
  setText(byId("visit-facts"), reason);
  setText(byId("visit-note"), "");
  byId("download").hidden = true;
  byId("player").replaceChildren();
}

function makeVideo(visit, src) {
  const poster = visit.snapshot ? { poster: fileOf(visit, "snapshot.jpg") } : {};
  return element("video", { ...poster, controls: true, muted: true, autoplay: true, playsInline: true, ariaLabel: "The visit's clip", src });
}

function makeSnapshot(visit) {
  const [href, label] = [fileOf(visit, "snapshot.jpg"), "The visit's snapshot"];
  if (!visit.box || !visit.width || !visit.height) return element("img", { src: href, alt: label });
  const [x, y, width, height] = visit.box;
  const image = svg("image", { href, width: visit.width, height: visit.height, preserveAspectRatio: "none" });
  return svg("svg", { viewBox: `0 0 ${visit.width} ${visit.height}`, role: "img", "aria-label": label }, image, svg("rect", { x, y, width, height }));
}

byId("close-visit").onclick = () => dialog.close();
dialog.onclick = ({ target, clientX, clientY }) => {
  const { left, right, top, bottom } = dialog.getBoundingClientRect();
  if (target === dialog && (clientX < left || clientX > right || clientY < top || clientY > bottom)) dialog.close();
};
dialog.onclose = () => route.visit && !dialog.open && leave({ visit: null });
