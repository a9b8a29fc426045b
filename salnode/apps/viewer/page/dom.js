// Building the page. Text only ever goes in as text, so no camera's name can become markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Keep `count` children in `parent`, reusing them so that a click survives an update. */
export function keepChildren(parent, count, make) {
  while (parent.children.length > count) parent.lastElementChild.remove();
  while (parent.children.length < count) parent.append(make());
  return parent.children;
}

/** Offer `options`, a list of [value, text]. An open menu is left alone unless they have changed. */
export function setOptions(select, options) {
  const offered = [...select.options].map((option) => [option.value, option.textContent]);
  if (JSON.stringify(offered) === JSON.stringify(options)) return;
  const chosen = select.value;
  select.replaceChildren(...options.map(([value, text]) => new Option(text, value, false, value === chosen)));
}

export const isPressed = (button) => button.getAttribute("aria-pressed") === "true";
export const setPressed = (button, pressed) => button.setAttribute("aria-pressed", pressed);

let toastTimer;

export function toast(text, refused = false) {
  Object.assign(byId("toast"), { textContent: text, className: refused ? "refused" : "", hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").hidden = true), refused ? 8000 : 3000);
}

/** Wait for a request to the node, then say that it is done, or why not. */
export function report(request, done) {
  return request.then(() => toast(done), (error) => toast(error.message, true));
}
