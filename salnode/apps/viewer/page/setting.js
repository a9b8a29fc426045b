// One setting's control. What is being typed stays as it is until it is sent, or dropped with Escape.

import { element, showText, update } from "./dom.js";
import { typedNumber } from "./format.js";
import { valueAt } from "./node.js";
import { makeSlider } from "./slider.js";
import { undoable } from "./undo.js";

/** The section whose keys lie directly in a camera's own table, where 0 means unset. */
const OPTICS = "camera";

const newGesture = () => String(Math.random());

export class SettingControl {
  /** Resolves when all that was entered has been sent. */
  settled = Promise.resolve();
  #declaration;
  #target;
  #field;
  #slider;
  #follow;
  #refusal;
  #refusedAt = null;
  #typing = false;
  #unsent = 0;

  /** `target` gives the `node` that is tuned and its `camera`, which is null for all. */
  constructor(declaration, target) {
    const { key, kind, help, unit, low, high } = declaration;
    [this.#declaration, this.#target] = [declaration, target];
    [this.section, this.name] = key.split(".");
    const field = (this.#field = Object.assign(makeField(declaration), { id: key }));
    let gesture;
    const begin = () => (gesture = newGesture());
    if (low !== null && high !== null) this.#slider = makeSlider(declaration, begin, (value) => this.#send((field.value = value), gesture));
    this.#refusal = element("small", { className: "refusal", role: "alert", hidden: true });
    this.#follow = element("button", { className: "follow", title: "Drop this camera's own value" }, "Unset");
    this.#follow.onclick = () => this.#send(null);
    const about = element("small", { className: "about", id: `${key}-about` }, help.replaceAll("`", ""));
    field.setAttribute("aria-describedby", about.id);
    const label = element("label", { htmlFor: key }, this.name + (unit ? ` (${unit})` : ""));
    this.row = element("div", { className: "setting" }, label, this.#follow, field, this.#slider?.track ?? "", about, this.#refusal);

    if (field.type === "text") this.#listenToTyping();
    else field.onchange = () => this.#send(kind === "bool" ? field.checked : declaration.choices[field.selectedIndex]);
  }

  show() {
    const { node, camera } = this.#target();
    const { key, kind } = this.#declaration;
    if (this.#refusedAt !== this.#situation()) this.#refuse("");
    const table = node.ownSettings(camera);
    const own = this.section === OPTICS ? Boolean(table[this.name]) : valueAt(table, key) !== undefined;
    this.row.classList.toggle("own", own);
    update(this.#follow, { hidden: !own });
    if (this.#unsent) return;
    const value = valueAt(node.settingsOf(camera), key);
    this.#slider?.show(value);
    if (!this.#typing) update(this.#field, kind === "bool" ? { checked: value } : { value: String(value) });
  }

  #listenToTyping() {
    this.#field.oninput = () => {
      this.#typing = true;
      this.#refuse("");
    };
    // Turning to another window blurs the field too, with the number half typed.
    this.#field.onblur = () => this.#typing && document.activeElement !== this.#field && this.#sendTyped();
    this.#field.onkeydown = (event) => {
      if (event.key === "Enter" && this.#typing) this.#sendTyped();
      if (event.key !== "Escape" || !(this.#typing || this.#refusedAt)) return;
      event.preventDefault();
      this.#typing = false;
      this.#refuse("");
      this.show();
    };
  }

  #sendTyped() {
    const { kind, low, high } = this.#declaration;
    const text = this.#field.value.trim();
    const value = typedNumber(text);
    const wellFormed = kind === "int" ? Number.isInteger(value) : Number.isFinite(value);
    if (wellFormed && value >= (low ?? value) && value <= (high ?? value)) return this.#send(value);
    const range = this.#slider ? ` from ${low} to ${high}` : "";
    this.#typing = false;
    this.#refuse(`${text ? `“${text}” was not used` : "Nothing was changed"}: enter a ${kind === "int" ? "whole " : ""}number${range}.`);
    this.show();
  }

  /** While a slider is dragged, only its newest value is sent next. */
  #send(value, gesture = newGesture()) {
    const { node, camera } = this.#target();
    const label = `Changed ${this.#declaration.key}${camera === null ? "" : ` for ${camera}`}`;
    const changes = this.section === OPTICS && camera !== null ? { [this.name]: value } : { [this.section]: { [this.name]: value } };
    this.#typing = false;
    this.#unsent++;
    this.#refuse("");
    this.settled = this.settled.then(async () => {
      try {
        if (this.#unsent === 1) await undoable(node, node.change(camera, changes), label, gesture);
      } catch (error) {
        this.#refuse(`Not changed: ${error.message}.`);
      }
      this.#unsent--;
      this.show();
    });
  }

  /** A refusal lasts only while the same settings are shown. */
  #refuse(reason) {
    this.#refusedAt = reason ? this.#situation() : null;
    showText(this.#refusal, reason);
  }

  #situation() {
    const { node, camera } = this.#target();
    return JSON.stringify([node.address, camera, node.problem]) + node.toml;
  }
}

/** Numbers are typed as text, since a number field changes under a scrolling wheel and hides what was mistyped. */
function makeField({ kind, choices, low }) {
  if (kind === "choice") return element("select", {}, ...choices.map((choice) => new Option(choice)));
  if (kind === "bool") return element("input", { type: "checkbox" });
  // A phone's keypad for decimals may have no minus.
  return element("input", { type: "text", inputMode: low !== null && low >= 0 ? "decimal" : "text", autocomplete: "off" });
}
