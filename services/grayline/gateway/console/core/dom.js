// Builds elements. A string only ever becomes a text node or an attribute's value, never markup.

// They reorder what follows them, which could make one port's name read as another's.
const BIDI_CONTROLS = /[\u202a-\u202e\u2066-\u2069]/g;

/** Has `element` call `handlers`, by event type. Calling it again replaces them. */
export function setHandlers(element, handlers) {
  element.handlers = handlers;
  for (const type in handlers) element.addEventListener(type, dispatch);
}

function dispatch(event) {
  event.currentTarget.handlers[event.type]?.(event);
}

function build(create, selector, args) {
  const [tag, ...classes] = selector.split(".");
  const element = create(tag);
  const hasProps = args[0]?.constructor === Object;
  const { key, on, style, class: more, ...attributes } = hasProps ? args[0] : {};
  if (more) classes.push(more);
  if (classes.length) element.setAttribute("class", classes.join(" "));
  if (on) setHandlers(element, on);
  element.key = key;
  for (const name in style) element.style.setProperty(name, style[name]);
  for (const [name, value] of Object.entries(attributes)) {
    if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  for (const child of args.slice(hasProps ? 1 : 0).flat(Infinity)) {
    if (child instanceof Node) element.append(child);
    else if (child != null && child !== false && child !== "") element.append(String(child).replace(BIDI_CONTROLS, "\ufffd"));
  }
  return element;
}

/** `h("a.button", {href, key, class, style, on: {click}}, ...children)`. Null and false are left out. */
export const h = (selector, ...args) => build((tag) => document.createElement(tag), selector, args);

export const svg = (selector, ...args) =>
  build((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag), selector, args);

export const joined = (items, separator = ", ") =>
  items.filter(Boolean).flatMap((item, index) => (index ? [separator, item] : [item]));
