// How the parts of the console hear of each other.

function signal() {
  const listeners = [];
  return {
    listen: (listener) => listeners.push(listener),
    send: () => listeners.forEach((listener) => listener()),
  };
}

/** The address changed. */
export const navigated = signal();
/** What is shown may be out of date. */
export const outdated = signal();
/** The connection, the person, a preference or the totals changed. */
export const frameChanged = signal();

/** Runs `task` now or soon, never twice at once, and at most every `gap` milliseconds, however often it is called. */
export function throttled(task, gap) {
  let running = false;
  let again = false;
  return async () => {
    again = true;
    if (running) return;
    running = true;
    try {
      while (again) {
        again = false;
        await task();
        await new Promise((resolve) => setTimeout(resolve, gap));
      }
    } finally {
      running = false;
    }
  };
}
