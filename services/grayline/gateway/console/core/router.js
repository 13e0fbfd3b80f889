// The address is the whole state of a view, so that every view has a link.
import { withQuery } from "./links.js";
import { navigated } from "./signals.js";

export const currentQuery = () => Object.fromEntries(new URLSearchParams(location.search));

/** This view's address with some of its query changed, back on the first page. */
export const here = (changes) => withQuery(location.pathname, { ...currentQuery(), cursor: null, ...changes });

export function go(address, { replace = false } = {}) {
  history[replace || address === location.pathname + location.search ? "replaceState" : "pushState"](null, "", address);
  navigated.send();
}

/** In a pattern, `:name` is one segment and `*name` all the rest. Null if it is not the present path. */
export function parametersOf(pattern) {
  const expression = pattern.replace(/:(\w+)/g, "(?<$1>[^/]+)").replace(/\*(\w+)/, "(?<$1>.+?)");
  const found = location.pathname.match(`^${expression}/?$`);
  try {
    return found && Object.fromEntries(Object.entries(found.groups ?? {}).map(([name, text]) => [name, decodeURIComponent(text)]));
  } catch {
    return null;
  }
}

export function followLinks() {
  addEventListener("popstate", () => navigated.send());
  addEventListener("click", (event) => {
    const link = event.target.closest?.("a[href^='/']:not([download], [href^='/api/'])");
    if (!link || event.defaultPrevented || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    go(link.getAttribute("href"));
  });
}
