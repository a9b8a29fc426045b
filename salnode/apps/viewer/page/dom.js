// Building the page. Text only ever goes in as text, so no camera's name can become markup.

const SECOND_CLICK_MS = 500;

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Set only the properties that differ. Writing the same text again would still cost a layout at every frame. */
export function update(target, properties) {
  for (const [name, value] of Object.entries(properties)) if (target[name] !== value) target[name] = value;
}

export const setText = (target, text) => update(target, { textContent: String(text) });

/** Show `text`, or hide the element if there is none. */
export const showText = (target, text) => update(target, { textContent: text || "", hidden: !text });

/** Keep `count` children in `parent`, reusing them so that a click survives an update. */
export function keepChildren(parent, count, make) {
  while (parent.children.length > count) parent.lastElementChild.remove();
  while (parent.children.length < count) parent.append(make());
  return parent.children;
}

/**
 * Show `items`, which are plain data, as the children of `parent`. An item that is unchanged keeps its element, and so
 * the focus and a click in progress.
 */
export function showList(parent, items, make) {
  const existing = new Map([...parent.children].map((child) => [child.shown, child]));
  const wanted = items.map((item) => {
    const shown = JSON.stringify(item);
    const kept = existing.get(shown);
    existing.delete(shown);
    return kept ?? Object.assign(make(item), { shown });
  });
  const staying = new Set(wanted);
  for (const child of [...parent.children]) if (!staying.has(child)) child.remove();
  wanted.forEach((child, at) => parent.children[at] === child || parent.insertBefore(child, parent.children[at] ?? null));
}

/** Offer `options`, a list of [value, text]. An open menu is left alone unless they have changed. */
export function setOptions(select, options, chosen = select.value) {
  showList(select, options, ([value, text]) => new Option(text, value));
  update(select, { value: options.some(([value]) => value === chosen) ? chosen : (options[0]?.[0] ?? "") });
}

export const isPressed = (button) => button.ariaPressed === "true";
export const setPressed = (button, pressed) => update(button, { ariaPressed: String(pressed) });

let lastRemoval = -Infinity;

/** A handler for a button that removes its own row. A double click's second half would land on the next row's. */
export function singleClick(action) {
  return (event) => {
    if (event.detail > 1 || (event.detail && event.timeStamp - lastRemoval < SECOND_CLICK_MS)) return;
    lastRemoval = event.timeStamp;
    action();
  };
}

/** What the browser keeps for the page. A browser may refuse to keep anything, which loses only the memory. */
export function remembered(storage, key) {
  const attempt = (action) => {
    try {
      return action(window[storage]);
    } catch {
      return null;
    }
  };
  return {
    read: () => attempt((store) => JSON.parse(store.getItem(key))),
    write: (value) => attempt((store) => store.setItem(key, JSON.stringify(value))),
  };
}
