// The Tune tab: one control for each declared setting.

import { byId, element, report, setOptions, toast } from "./dom.js";
import { nodeAt, settingsEvents } from "./node.js";

const FIRST_SECTIONS = ["weights", "segmentation", "contours"];
const LOGARITHMIC_RATIO = 100;

let controls = [];
let declared = "";

export const tunedNode = () => (byId("node").value ? nodeAt(byId("node").value) : null);

export function buildControls(declarations, presets) {
  if (declared === (declared = JSON.stringify([declarations, presets]))) return;
  setOptions(byId("preset"), presets.map((name) => [name, name]));
  controls = declarations.filter(({ kind }) => kind !== "other").map(makeControl);
  const names = new Set([...FIRST_SECTIONS, ...controls.map(({ section }) => section)]);
  const sections = [...names].map((name) => {
    const rows = controls.filter(({ section }) => section === name).map(({ row }) => row);
    return element("details", { open: name === FIRST_SECTIONS[0] }, element("summary", {}, name), ...rows);
  });
  byId("settings").replaceChildren(...sections);
  showValues();
}

export function offerNodes(addresses) {
  setOptions(byId("node"), addresses.map((address) => [address, address]));
  byId("node-choice").hidden = addresses.length < 2;
}

export function tune(node) {
  byId("node").value = node.address;
  showValues();
}

function showValues() {
  const node = tunedNode();
  byId("tuning").hidden = !node?.settings;
  Object.assign(byId("no-settings"), { textContent: node?.problem || "No node is connected.", hidden: Boolean(node?.settings) });
  if (!node?.settings) return;
  byId("preset").value = node.value("preset");
  byId("toml").value = node.toml;
  for (const control of controls) control.show();
}

function makeControl(declaration) {
  const { key, kind, help, unit, low, high } = declaration;
  const [section, ...name] = key.split(".");
  const field = Object.assign(makeField(declaration), { id: key });
  const slider = low !== null && high !== null ? makeSlider(declaration) : null;
  const refusal = element("small", { className: "refusal", role: "alert", hidden: true });
  const label = element("label", { htmlFor: key }, name.join(".") + (unit ? ` (${unit})` : ""));
  const about = element("small", {}, help.replaceAll("`", ""));
  const row = element("div", { className: "setting" }, label, field, ...(slider ? [slider.input] : []), about, refusal);
  let sending = false;
  let wanted;

  function show() {
    if (sending) return;
    const value = tunedNode().value(key);
    field[kind === "bool" ? "checked" : "value"] = value;
    slider?.show(value);
  }

  /** While a slider is dragged, only its newest value is sent next. */
  async function send(value) {
    wanted = value;
    if (sending) return;
    sending = true;
    try {
      do await tunedNode().change({ [key]: (value = wanted) });
      while (value !== wanted);
      refusal.hidden = true;
    } catch (error) {
      Object.assign(refusal, { textContent: error.message, hidden: false });
    }
    sending = false;
    show();
  }

  const readers = { bool: () => field.checked, choice: () => declaration.choices[field.selectedIndex] };
  field.onchange = () => send(readers[kind]?.() ?? field.valueAsNumber);
  if (slider) slider.input.oninput = () => send((field.value = slider.read()));
  return { section, row, show };
}

function makeField({ kind, choices }) {
  if (kind === "choice") return element("select", {}, ...choices.map((choice) => new Option(choice)));
  if (kind === "bool") return element("input", { type: "checkbox" });
  return element("input", { type: "number", step: kind === "int" ? 1 : "any" });
}

/** A wide range gets a curved scale, so that the small values in everyday use have room. */
function makeSlider({ key, kind, low, high }) {
  const same = (value) => value;
  let [forth, back] = [same, same];
  if (low > 0 && high / low >= LOGARITHMIC_RATIO) [forth, back] = [Math.log, Math.exp];
  if (low < 0) [forth, back] = [Math.asinh, Math.sinh];
  const input = element("input", { type: "range", min: 0, max: 1, step: 0.001, ariaLabel: `${key} slider` });
  const span = forth(high) - forth(low);
  return {
    input,
    show: (value) => (input.value = (forth(value) - forth(low)) / span),
    read() {
      const value = back(forth(low) + input.valueAsNumber * span);
      const rounded = kind === "int" ? Math.round(value) : Number(Number(value.toFixed(3)).toPrecision(3));
      return Math.max(low, Math.min(high, rounded));
    },
  };
}

async function copyToml() {
  Object.assign(byId("toml"), { hidden: false }).select();
  try {
    await navigator.clipboard.writeText(tunedNode().toml);
    toast("Copied. Save it as a file for salnode run --config.");
  } catch {
    // Browsers keep the clipboard from plain-HTTP pages on other machines.
    toast("The settings are selected: copy them from the box.");
  }
}

function usePreset() {
  const preset = byId("preset").value;
  report(tunedNode().change({ preset }), `Using the ${preset} preset.`).then(showValues);
}

settingsEvents.addEventListener("change", showValues);
byId("node").onchange = showValues;
byId("preset").onchange = byId("reset").onclick = usePreset;
byId("copy").onclick = copyToml;
