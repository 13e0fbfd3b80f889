// The arithmetic of plots.

const SECOND = 1000, MINUTE = 60 * SECOND, HOUR = 60 * MINUTE, DAY = 24 * HOUR;
const TIME_STEPS = [
  5 * SECOND, 15 * SECOND, 30 * SECOND, MINUTE, 2 * MINUTE, 5 * MINUTE, 10 * MINUTE, 15 * MINUTE, 30 * MINUTE,
  HOUR, 2 * HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY, 2 * DAY, 7 * DAY, 30 * DAY,
];
// Samples this many times further apart than usual have a gap between them.
const GAP_FACTOR = 4;

/** `intervals` + 1 round ticks that hold `values`, and zero unless `floating`. `share` is a value's height, from 0 to 1. */
export function valueScale(values, { intervals, floating = false, atLeast = 0 }) {
  const all = floating ? values : [0, atLeast, ...values];
  const [least, most] = [Math.min(...all), Math.max(...all)];
  const magnitude = 10 ** Math.floor(Math.log10((most - least || Math.abs(most) || 1) / intervals));
  const start = (step) => Math.floor(least / step) * step;
  const step = [1, 1.5, 2, 2.5, 3, 4, 5, 7.5, 10, 15, 20, 50].map((each) => each * magnitude).find((each) => start(each) + each * intervals >= most);
  const ticks = Array.from({ length: intervals + 1 }, (_, index) => Number((start(step) + index * step).toPrecision(12)));
  return { ticks, share: (value) => (value - ticks[0]) / (step * intervals) };
}

export function timeScale(from, to, mostTicks) {
  const span = Math.max(to - from, SECOND);
  const step = TIME_STEPS.find((each) => span / each <= mostTicks) ?? span;
  const ticks = [];
  for (let tick = Math.ceil(from / step) * step; tick <= to; tick += step) ticks.push(tick);
  const style = step >= DAY ? "day" : step >= MINUTE ? "minutes" : "seconds";
  return { ticks, style, share: (time) => Math.min(1, Math.max(0, (time - from) / span)) };
}

/** The unbroken runs of [time, value] points. What was not measured is not drawn through. */
export function runsOf(points) {
  const spacings = points.slice(1).map(([time], index) => time - points[index][0]).sort((a, b) => a - b);
  const longest = GAP_FACTOR * spacings[spacings.length >> 1];
  const runs = [];
  points.forEach(([time, value], index) => {
    if (value == null) return;
    const before = points[index - 1];
    if (before?.[1] == null || time - before[0] > longest) runs.push([]);
    runs.at(-1).push([time, value]);
  });
  return runs;
}
