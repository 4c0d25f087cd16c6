// The charts are drawn from the last hour as the state has it, and from the statuses that this tab has seen since.
import { byId, el, number, show, span } from "./dom.js";

const longest = 60 * 60_000;
const shortest = 60_000;
// A line breaks where nothing is known for longer than two stored points lie apart, with some slack.
const breakAfter = 20_000;
const height = 150;
const margin = { top: 20, right: 6, bottom: 20, left: 42 };

export const layers = ["held", "in_doubt", "accepted", "sending", "waiting", "in_kafka"];

// known are the points, oldest first, and samples are the same with what follows from the one before.
let known = [];
let samples = [];
let pointer = null;

const pointOf = ({ at, backlog, ended }) => ({ at: Date.parse(at), backlog, ended: ended?.total });

function keep(points) {
  known = points.filter((p) => p.at > points.at(-1).at - longest);
  samples = known.map((p, i) => {
    const last = known[i - 1];
    const joined = p.at - last?.at < breakAfter && p.ended >= last.ended; // false if either has no counts, and across a restore
    return { ...p, joined, rate: joined ? ((p.ended - last.ended) * 1000) / (p.at - last.at) : null };
  });
}

// recall takes the stored points, in place of what this tab has seen of the same time.
export function recall(points) {
  const stored = points.map(pointOf);
  keep([...stored, ...known.filter((p) => !(p.at < stored.at(-1)?.at + 500))]);
}

export function record(report) {
  const point = pointOf(report);
  keep([...known.filter((p) => p.at < point.at - 500), point]);
}

export function draw() {
  if (byId("overview").hidden) return;
  const upTo = (i) => (s) => s.backlog && layers.slice(0, i + 1).reduce((sum, layer) => sum + (s.backlog[layer] ?? 0), 0);
  plot("backlog", layers.map((layer, i) => [layer, upTo(i)]).reverse(), 0, (s) => s.backlog?.complete);
  plot("throughput", [["succeeded", (s) => s.rate]], 1, (s) => s.rate != null);
}

// runsOf splits the samples at each break, and leaves out those that are not wanted.
function runsOf(wanted) {
  const runs = [[]];
  for (const s of samples) {
    if (!s.joined || !wanted(s)) runs.push([]);
    if (wanted(s)) runs.at(-1).push(s);
  }
  return runs.filter((run) => run.length);
}

// ceiling returns a round number with a round half.
function ceiling(most) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(most, 2)));
  return [10, 12, 16, 20, 24, 30, 40, 50, 60, 80, 100].map((n) => (n * unit) / 10).find((n) => n >= most && n % 2 === 0);
}

// plot takes the series from the highest down, since each is painted over the one before.
// The areas show what was counted. The line is drawn only where that is exact.
function plot(id, series, digits, exact) {
  const width = byId(id).clientWidth;
  const [[, total]] = series;
  const points = samples.filter((s) => total(s) != null);
  const end = samples.at(-1)?.at ?? 0;
  const period = Math.min(Math.max(shortest, Math.ceil((end - (samples[0]?.at ?? 0)) / shortest) * shortest), longest);
  const most = Math.max(0, ...points.map(total));
  const top = ceiling(most);
  const x = (at) => +(width - margin.right - ((end - at) / period) * (width - margin.left - margin.right)).toFixed(1);
  const y = (n) => +(height - margin.bottom - (n / top) * (height - margin.top - margin.bottom)).toFixed(1);

  const line = (run, of) => run.map((s, i) => (i ? "L" : "M") + x(s.at) + " " + y(of(s))).join("");
  const counted = runsOf((s) => total(s) != null);
  const area = (of) => ({ d: counted.map((run) => `${line(run, of)}V${y(0)}H${x(run[0].at)}Z`).join("") });

  const away = (s) => Math.abs(x(s.at) - pointer);
  const nearest = pointer == null ? samples.at(-1) : samples.toSorted((a, b) => away(a) - away(b))[0];
  const chosen = nearest && (pointer == null || away(nearest) < 12) ? nearest : null;
  const reading = (s) => (s && exact(s) ? number(total(s), digits) : s && total(s) > 0 ? "at least " + number(total(s), digits) : "not known");
  const clock = (at) => new Date(at).toISOString().slice(11, 19) + " UTC";
  const label = `The ${id} of the last ${span(period / 1000)}: now ${reading(samples.at(-1))}, at most ${number(most, digits)}`;
  show(byId(id), el("svg", { width, height, role: "img", "aria-label": label },
    [0, top / 2, top].map((n) => [
      el("line.grid", { x1: margin.left, x2: width - margin.right, y1: y(n), y2: y(n) }),
      el("text", { x: margin.left - 8, y: y(n) + 4, "text-anchor": "end" }, n.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 })),
    ]),
    [[period, "start"], [period / 2, "middle"], [0, "end"]].map(([ago, anchor]) =>
      el("text", { x: x(end - ago), y: height - 3, "text-anchor": anchor }, ago ? (ago < 120_000 ? ago / 1000 + " s" : ago / 60_000 + " min") + " ago" : "now")),
    series.map(([name, of]) => el("path.area." + name, area(of))),
    el("path.edge." + id, { d: runsOf(exact).map((run) => line(run, total)).join("") }),
    chosen && exact(chosen) && el("circle.dot." + id, { cx: x(chosen.at), cy: y(total(chosen)), r: 3 }),
    pointer != null && [
      chosen && el("line.cursor", { x1: x(chosen.at), x2: x(chosen.at), y1: y(top), y2: y(0) }),
      el("text.reading", { x: width - margin.right, y: 11, "text-anchor": "end" }, reading(chosen), chosen && " at " + clock(chosen.at)),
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
