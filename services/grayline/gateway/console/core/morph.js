// Updates the page in place, so that a live update keeps focus, typed text, selections and open sections.
import { h, setHandlers } from "./dom.js";

export function morph(container, ...content) {
  const focused = document.activeElement;
  morphChildren(container, h("div", content));
  if (focused !== document.activeElement && focused?.isConnected) focused.focus({ preventScroll: true });
}

const identity = (node) => `${node.nodeName} ${node.key ?? ""}`;

function morphChildren(parent, model) {
  const spare = Map.groupBy(parent.childNodes, identity);
  const wanted = [...model.childNodes].map((fresh) => {
    const old = spare.get(identity(fresh))?.shift();
    return old ? morphNode(old, fresh) : fresh;
  });
  for (const unused of spare.values()) for (const node of unused) node.remove();
  let next = parent.firstChild;
  for (const node of wanted) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function morphNode(old, fresh) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return old;
  }
  const overruled = old.nodeName === "SELECT" || (old.nodeName === "INPUT" && old.defaultValue !== fresh.defaultValue);
  const value = fresh.value;
  morphAttributes(old, fresh);
  if (old.handlers || fresh.handlers) setHandlers(old, fresh.handlers ?? {});
  morphChildren(old, fresh);
  if (overruled && old !== document.activeElement) old.value = value;
  return old;
}

function morphAttributes(old, fresh) {
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    // The content security policy refuses a style attribute, but not the style property.
    if (name === "style") old.style.cssText = fresh.style.cssText;
    else if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
}
