// The Events view: asking the server for the visits that the address's filters choose, and keeping them fresh.

import { HOUR_S, dayKey, dayName, hourName, hoursOf, midnight, parseDay, seconds } from "./days.js";
import { byId, setOptions, setText, showText, update } from "./dom.js";
import { capitalised, counted } from "./format.js";
import { closePlayer, showPlayer } from "./player.js";
import { go, route } from "./route.js";
import { WEEK, edgesOf, showTimeline, weekTo } from "./timeline.js";
import { hasNamesake, listVisits, noteCameras, placeOf } from "./visit-list.js";

const REFRESH_MS = 2000;
const FILTERS = ["node", "camera", "kind", "zone", "alert", "day", "hour"];

/** The filters that `visits` and `outages` belong to, or null while the view is closed. */
let asked = null;
let [visits, outages, logged] = [[], [], true];
/** The timeline's last day; null is today. */
let lastDay = null;
let [timer, turn] = [0, 0];

const filters = () => JSON.stringify(FILTERS.map((name) => route[name]));
const outageKey = ({ cause, node, camera, start }) => JSON.stringify([cause, node, camera, start]);

export function showReview(shown) {
  if (!shown) {
    clearTimeout(timer);
    [asked, turn] = [null, turn + 1];
    return closePlayer();
  }
  if (asked !== filters()) {
    const day = parseDay(route.day);
    if (day && !weekTo(lastDay ?? new Date()).map(dayKey).includes(dayKey(day))) lastDay = day;
    asked = filters();
    visits = outages = null;
    refresh();
  }
  showPlayer(visits ?? [], logged);
}

/** The time that the filters choose, and its name. */
function chosenSpan() {
  const day = parseDay(route.day);
  if (!day) return [{}, ""];
  const hour = hoursOf(day)[route.hour];
  if (hour === undefined) return [{ since: seconds(day), until: seconds(midnight(day, 1)) }, ` · ${dayName(day)}`];
  return [{ since: hour, until: hour + HOUR_S }, ` · ${dayName(day)}, ${hourName(hour)} to ${hourName(hour + HOUR_S)}`];
}

async function ask(more) {
  const { node, camera, kind, zone, alert } = route;
  const body = JSON.stringify({ node, camera, kind, zone, alert: Boolean(alert), ...chosenSpan()[0], ...more });
  const response = await fetch("visits", { method: "POST", headers: { "Content-Type": "application/json" }, body }).catch(() => {
    throw new Error("The viewer cannot be reached, so this list may be out of date.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** With `restart`, go back to the newest visits. */
async function refresh(restart = false) {
  const mine = ++turn;
  const days = weekTo(lastDay ?? new Date());
  clearTimeout(timer);
  if (!visits) setText(byId("visit-count"), "Looking…");
  try {
    const answer = document.hidden && visits ? null : await ask({ edges: edgesOf(days) });
    if (answer && mine === turn) show(answer, days, restart || !visits);
  } catch (error) {
    if (mine === turn) showText(byId("review-problem"), error.message);
  }
  if (mine === turn) timer = setTimeout(refresh, REFRESH_MS);
}

function show(answer, days, restart) {
  logged = answer.logged;
  noteCameras(answer.cameras);
  showFilters(answer, days);
  showTimeline(days, answer.timeline, answer.first);
  showText(byId("review-problem"), answer.warning);
  update(byId("no-log"), { hidden: logged });
  setText(byId("visit-count"), (answer.total ? counted(answer.total, "visit") : "No visits") + chosenSpan()[1]);

  // New cards would push the others from under the reader, so they wait unless the top of the list is at rest.
  const known = new Set((visits ?? []).map(({ key }) => key));
  const unseen = answer.visits.filter(({ key }) => !known.has(key)).length;
  const paged = !restart && visits.length > answer.visits.length;
  const busy = paged || route.visit || byId("found").scrollTop > 0 || scrollY > 0 || byId("visits").matches(":focus-within") || pointingAtList();
  if (restart || !busy || !known.size) {
    [visits, outages] = [answer.visits, answer.outages];
    update(byId("older"), { hidden: !answer.more });
    showText(byId("newer"), "");
  } else {
    const fresh = new Map(answer.visits.map((visit) => [visit.key, visit]));
    visits = visits.map((visit) => fresh.get(visit.key) ?? visit);
    addOutages(answer.outages);
    showText(byId("newer"), unseen && "↑ Show new visits");
  }
  listVisits(visits, outages);
  showPlayer(visits, logged);
}

const pointingAtList = () => matchMedia("(hover: hover)").matches && byId("visits").matches(":hover");

function addOutages(added) {
  outages = [...new Map([...outages, ...added].map((outage) => [outageKey(outage), outage])).values()];
}

async function showOlder() {
  const [before, after] = [asked, visits?.at(-1)?.key];
  if (!after) return;
  try {
    const answer = await ask({ after });
    if (asked !== before || visits?.at(-1)?.key !== after) return;
    visits = [...visits, ...answer.visits];
    addOutages(answer.outages);
    listVisits(visits, outages);
    if (answer.visits.length) byId(`visit-${answer.visits[0].key}`).firstChild.focus();
    byId("older").hidden = !answer.more;
  } catch (error) {
    showText(byId("review-problem"), error.message);
  }
}

function showFilters({ cameras, kinds, zones, first }, days) {
  // A chosen name stays on offer even if no visit has it, so that the menus never hide a filter.
  const offer = (id, all, options, chosen, name) => {
    const unlisted = chosen && !options.some(([value]) => value === chosen) ? [[chosen, name]] : [];
    setOptions(byId(id), [["", all], ...options, ...unlisted], chosen ?? "");
  };
  const valueOf = (camera, node) => JSON.stringify({ camera, node: node ?? null });
  const places = cameras.map(([camera, node]) => [valueOf(camera, hasNamesake(camera) ? node : null), placeOf({ camera, node })]);
  offer("filter-camera", "All cameras", places, route.camera !== undefined && valueOf(route.camera, route.node) || null, route.camera);
  offer("filter-kind", "All kinds", kinds.map((kind) => [kind, capitalised(kind)]), route.kind, route.kind);
  offer("filter-zone", "Anywhere", zones.map((zone) => [zone, zone]), route.zone, route.zone);
  update(byId("filter-alert"), { checked: Boolean(route.alert) });
  if (document.activeElement !== byId("filter-day")) update(byId("filter-day"), { value: parseDay(route.day) ? route.day : "" });
  update(byId("clear-filters"), { hidden: !FILTERS.some((name) => name in route) });
  update(byId("earlier"), { disabled: first === null || first >= seconds(days[0]) });
  update(byId("later"), { disabled: midnight(days.at(-1), 1) > new Date() });
}

function turnWeek(direction) {
  const day = midnight(lastDay ?? new Date(), direction * WEEK);
  lastDay = midnight(day, 1) > new Date() ? null : day;
  refresh();
}

byId("filter-camera").onchange = ({ target }) => go(target.value ? JSON.parse(target.value) : { camera: null, node: null });
byId("filter-kind").onchange = ({ target }) => go({ kind: target.value || null });
byId("filter-zone").onchange = ({ target }) => go({ zone: target.value || null });
byId("filter-alert").onchange = ({ target }) => go({ alert: target.checked ? 1 : null });
byId("filter-day").onchange = ({ target }) => go({ day: target.value || null, hour: null }, { replace: "day" in route });
byId("clear-filters").onclick = () => {
  lastDay = null;
  go(Object.fromEntries(FILTERS.map((name) => [name, null])));
};
byId("earlier").onclick = () => turnWeek(-1);
byId("later").onclick = () => turnWeek(1);
byId("older").onclick = showOlder;
byId("newer").onclick = () => {
  for (const scrolled of [window, byId("found")]) scrolled.scrollTo(0, 0);
  refresh(true);
};
