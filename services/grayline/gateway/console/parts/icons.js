// Strokes on a grid of 16.
import { svg } from "../core/dom.js";

const ring = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
const PATHS = {
  overview: "M2 2.5h5v6H2zM9.5 2.5H14v3H9.5zM9.5 8H14v5.5H9.5zM2 11h5v2.5H2z",
  incident: "M1.5 9h3L6.5 3l3 10.5L11.5 9h3",
  fabric: "M6 2h4v3H6zM1.5 11h4v3h-4zM10.5 11h4v3h-4zM8 5v3M3.5 11V8h9v3",
  job: "M4 4h8v8H4zM6.5 1.5V4M9.5 1.5V4M6.5 12v2.5M9.5 12v2.5M1.5 6.5H4M1.5 9.5H4M12 6.5h2.5M12 9.5h2.5",
  change: "M2.5 5h10M10 2.5L12.5 5 10 7.5M13.5 11h-10M6 8.5L3.5 11 6 13.5",
  silence: "M3 11.5h10l-1.3-2V6.5a3.7 3.7 0 0 0-7.4 0v3zM6.8 14h2.4M2 2l12 12",
  device: "M2 3h12v4H2zM2 9h12v4H2zM4.5 5h.1M4.5 11h.1",
  port: "M2.5 3.5h11v7H11V13H5v-2.5H2.5zM6 6v1.5M8 6v1.5M10 6v1.5",
  search: `${ring(7, 7, 4.5)}M10.5 10.5L14 14`,
  ask: "M2 3h12v8.5H7.5L4.5 14v-2.5H2zM5 6h6M5 8.5h3.5",
  check: "M3 8.5l3.3 3.3L13 4.5",
  cross: "M4 4l8 8M12 4l-8 8",
  warning: "M8 2.2l6.3 11.3H1.7zM8 6.5v3.2M8 11.6v.1",
  info: `${ring(8, 8, 6)}M8 7.5V11M8 5.2v.1`,
  blind: `M1.5 8C3 5.3 5.2 4 8 4s5 1.3 6.5 4C13 10.7 10.8 12 8 12s-5-1.3-6.5-4zM3 14L13 2`,
  download: "M8 2v8M4.8 7L8 10.2 11.2 7M2.5 13.5h11",
  clock: `${ring(8, 8, 6)}M8 4.5V8l2.5 1.5`,
  keyboard: "M1.5 4h13v8h-13zM4.5 6.7h.1M8 6.7h.1M11.5 6.7h.1M5 9.5h6",
  leave: "M6.5 2.5H3v11h3.5M7 8h7M11.5 5.5L14 8l-2.5 2.5",
  system: "M2 3h12v8H2zM5.5 13.5h5M8 11v2.5",
  dark: "M13.5 9.5A5.8 5.8 0 1 1 6.5 2.5a5 5 0 0 0 7 7z",
  light: `${ring(8, 8, 2.7)}M8 1.5v1.3M8 13.2v1.3M1.5 8h1.3M13.2 8h1.3M3.4 3.4l.9 .9M11.7 11.7l.9 .9M3.4 12.6l.9-.9M11.7 4.3l.9-.9`,
};

export const icon = (name) => svg("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
