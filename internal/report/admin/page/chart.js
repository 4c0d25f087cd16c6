// The charts are drawn from the statuses that this tab has seen, so the process keeps no history.
import { byId, el, number, show, span } from "./dom.js";

const longest = 15 * 60_000;
const shortest = 60_000;
// A line breaks where no status came for longer than a hidden tab's timer takes.
const breakAfter = 70_000;
const height = 150;
const margin = { top: 20, right: 6, bottom: 20, left: 42 };

export const layers = ["held", "in_doubt", "accepted", "sending", "waiting", "in_kafka"];

let samples = [];
let broken = false;
let pointer = null;

// interrupt makes the next sample begin a new line.
export function interrupt() {
  broken = true;
}

export function record({ at: stamp, backlog, ended }) {
  const at = Date.parse(stamp);
  const last = samples.at(-1);
  if (last && Math.abs(at - last.at) < 500) return;
  const joined = !broken && at > last?.at && at - last.at < breakAfter && ended?.total >= last.ended; // false if either has no counts
  const rate = joined ? ((ended.total - last.ended) * 1000) / (at - last.at) : null;
  samples = [...samples.filter((s) => s.at > at - longest && s.at < at), { at, joined, backlog, rate, ended: ended?.total }];
  broken = false;
}

export function draw() {
  if (byId("overview").hidden) return;
  const upTo = (i) => (s) => s.backlog && layers.slice(0, i + 1).reduce((sum, layer) => sum + (s.backlog[layer] ?? 0), 0);
  plot("backlog", layers.map((layer, i) => [layer, upTo(i)]).reverse(), 0);
  plot("throughput", [["succeeded", (s) => s.rate]], 1);
}

// ceiling returns a round number with a round half.
function ceiling(most) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(most, 2)));
  return [10, 12, 16, 20, 24, 30, 40, 50, 60, 80, 100].map((n) => (n * unit) / 10).find((n) => n >= most && n % 2 === 0);
}

// plot takes the series from the highest down, since each is painted over the one before.
function plot(id, series, digits) {
  const width = byId(id).clientWidth;
  const [[, total]] = series;
  const points = samples.filter((s) => total(s) != null);
  const end = samples.at(-1)?.at ?? 0;
  const period = Math.min(Math.max(shortest, Math.ceil((end - (samples[0]?.at ?? 0)) / shortest) * shortest), longest);
  const most = Math.max(0, ...points.map(total));
  const top = ceiling(most);
  const x = (at) => +(width - margin.right - ((end - at) / period) * (width - margin.left - margin.right)).toFixed(1);
  const y = (n) => +(height - margin.bottom - (n / top) * (height - margin.top - margin.bottom)).toFixed(1);

  const runs = [];
  samples.forEach((s) => {
    if (!s.joined || !runs.length) runs.push([]);
    if (total(s) != null) runs.at(-1).push(s);
  });
  const line = (run, of) => run.map((s, i) => (i ? "L" : "M") + x(s.at) + " " + y(of(s))).join("");
  const outline = (shape) => ({ d: runs.filter((run) => run.length).map(shape).join("") });
  const area = (of) => outline((run) => `${line(run, of)}V${y(0)}H${x(run[0].at)}Z`);

  const away = (s) => Math.abs(x(s.at) - pointer);
  const chosen = pointer == null ? points.at(-1) : points.toSorted((a, b) => away(a) - away(b))[0];
  const label = `The ${id} of the last ${span(period / 1000)}: now ${number(points.length ? total(points.at(-1)) : null, digits)}, at most ${number(most, digits)}`;
  show(byId(id), el("svg", { width, height, role: "img", "aria-label": label },
    [0, top / 2, top].map((n) => [
      el("line.grid", { x1: margin.left, x2: width - margin.right, y1: y(n), y2: y(n) }),
      el("text", { x: margin.left - 8, y: y(n) + 4, "text-anchor": "end" }, n.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 })),
    ]),
    [[period, "start"], [period / 2, "middle"], [0, "end"]].map(([ago, anchor]) =>
      el("text", { x: x(end - ago), y: height - 3, "text-anchor": anchor }, ago ? (ago < 120_000 ? ago / 1000 + " s" : ago / 60_000 + " min") + " ago" : "now")),
    series.map(([name, of]) => el("path.area." + name, area(of))),
    el("path.edge." + id, outline((run) => line(run, total))),
    chosen && el("circle.dot." + id, { cx: x(chosen.at), cy: y(total(chosen)), r: 3 }),
    chosen && pointer != null && [
      el("line.cursor", { x1: x(chosen.at), x2: x(chosen.at), y1: y(top), y2: y(0) }),
      el("text.reading", { x: width - margin.right, y: 11, "text-anchor": "end" },
        `${number(total(chosen), digits)} at ${new Date(chosen.at).toISOString().slice(11, 19)} UTC`),
    ]));
}

for (const chart of document.querySelectorAll(".chart")) {
  chart.addEventListener("pointermove", (event) => {
    pointer = event.clientX - chart.getBoundingClientRect().left;
    draw();
  });
  chart.addEventListener("pointerleave", () => {
    pointer = null;
    draw();
  });
}
addEventListener("resize", draw);
