// Hears from the gateway that something changed. Views then ask again, so a missed event loses nothing.
import { API } from "./api.js";
import { frameChanged, outdated } from "./signals.js";

const RETRY_MS = 3000;
// For a stream that a proxy buffers or that died unnoticed, and for ages to keep counting when telemetry stops.
const POLL_MS = 15_000;

export const stream = { broken: false };
let source = null;
let retry;

function setBroken(broken) {
  stream.broken = broken;
  frameChanged.send();
  outdated.send();
}

function connect() {
  clearTimeout(retry);
  source?.close();
  // Over HTTP/1.1 a browser has six connections to a host, and six tabs' streams would take them all.
  if (document.hidden) return;
  source = new EventSource(`${API}/events`);
  source.onopen = () => setBroken(false);
  source.onerror = () => {
    source.close();
    retry = setTimeout(connect, RETRY_MS);
    setBroken(true);
  };
  for (const type of ["incident", "change", "tick"]) source.addEventListener(type, outdated.send);
}

export function followLive() {
  document.addEventListener("visibilitychange", connect);
  setInterval(() => document.hidden || outdated.send(), POLL_MS);
  connect();
}
