// The overview: all that binlane status shows.
import { layers } from "./chart.js";
import { badge, byId, card, command, el, facts, link, number, sentence, show, span, table, time, tone, value, words } from "./dom.js";

const gravity = ["failing", "stale", "warning", "unknown", "ok"];

// A route's name is the user's own.
const label = ({ name }) => (name.startsWith("route ") ? name : words(name));

export function showStatus(report) {
  const checks = report.checks.toSorted((a, b) => gravity.indexOf(a.level) - gravity.indexOf(b.level));
  show(byId("pipeline"), report.pipeline);
  show(byId("verdict"), verdict(report, checks));
  show(byId("figures"), figures(report));
  show(byId("states"), layers.toReversed().map((state) => key(state, report.backlog?.[state])));
  show(byId("ended"), ["succeeded", "rejected", "deferred", "skipped", "excluded"].map((state) => key(state, report.ended?.[state])));
  show(byId("held"), pauses(report.pauses ?? []), closed(report.closed ?? []), held(report.held));
  show(byId("routes"), routes(report));
  for (const id of ["lookup", "figures", "charts", "held"]) byId(id).hidden = !report.transfers;
  show(byId("details"),
    card("Checks", el("ul.checks", checks.filter((c) => c.level !== "ok").map(check)), el("ul.checks.passing", checks.filter((c) => c.level === "ok").map(check))),
    el("div.stack", instances(report), report.transfers && place(report)));
}

// verdict names the checks and not their details, which change all the time, and a screen reader would read out each time.
function verdict(report, checks) {
  const named = (...levels) => checks.filter((c) => levels.includes(c.level)).map(label).join(", ");
  const [problems, warnings] = [named("failing", "stale"), named("warning")];
  const [mood, title] = !report.healthy ? ["bad", "needs attention"] : warnings ? ["warn", "is running"] : ["good", "is healthy"];
  return el("p.verdict." + mood, el("b", "The pipeline ", title), problems && el("span", "failing: ", problems), warnings && el("span", "worth a look: ", warnings));
}

function figures({ backlog, calls, ...report }) {
  const figure = (name, text, ...note) => el("div", el("dt", name), el("dd", el("b", text), el("small", note)));
  const idle = backlog?.total === 0;
  return [
    figure("Backlog", number(backlog?.total), "not yet ended"),
    figure("Throughput", number(report.ended_per_second, report.ended_per_second < 10 ? 1 : 0), "a second, over 30 s"),
    figure("Time to drain", idle ? "–" : span(report.drain_seconds), idle ? "nothing waits" : report.drain_seconds != null ? "at that pace" : report.closed?.length ? "a window is in force" : "no pace to go by"),
    figure("Oldest wait", idle ? "–" : span(report.oldest_wait_seconds), idle ? "nothing waits" : "since its move"),
    figure("Calls in flight", [number(calls?.in_flight), calls?.limit > 0 && el("span", " of " + number(calls.limit))],
      calls?.limit > 0 && el("progress", { max: calls.limit, value: calls.in_flight, "aria-label": "Slots taken" })),
    figure("Relay lag", span(report.lag_seconds), report.lag_seconds == null ? "not known" : "behind the binlog"),
  ];
}

const key = (state, count) => el("div", el("dt." + state, state === "in_kafka" ? "in Kafka" : words(state)), el("dd", number(count)));

// A fix is a command, or a sentence.
const fix = (text) => text && (text.startsWith("binlane ") ? command(text) : el("p.fix", sentence(text)));

function pauses(all) {
  return all.length > 0 && card("Kept back", table(["What", "Why", "To go on"], all.map((p) => [
    [el("span.badge.warn", words(p.reason)), p.destination && [" ", value(p.destination)]], sentence(p.detail), fix(p.fix),
  ])));
}

function closed(all) {
  return all.length > 0 && card("Maintenance windows", table(["Closed", "Until"], all.map(({ destination, until }) => [
    destination ? value(destination) : "All destinations", [time(until), " UTC"],
  ])));
}

function held(lanes) {
  const title = ["Held lanes", lanes?.count > 0 && el("small", lanes.count > lanes.lanes.length ? `the oldest ${lanes.lanes.length} of ${number(lanes.count)}` : number(lanes.count))];
  if (!lanes?.count) return card(title, el("p.quiet", lanes ? "No user waits for an operator." : "The ledger cannot be read."));
  return card(title, table(["User", "Behind transfer", "State", "Reason", "To go on"], lanes.lanes.map((lane) => [
    link("user", lane.user_id), link("transfer", lane.transfer_id), badge(lane.state), sentence(lane.reason), fix(lane.fix),
  ])));
}

function routes({ routes: all, checks }) {
  const note = (route) => {
    const c = checks.find(({ name }) => name === "route " + route.name);
    return c.level === "ok" ? route.swept_rows != null && `${number(route.swept_rows)} rows so far`
      : [sentence(c.detail), route.subject && el("p", "See ", value(route.subject)), fix(c.fix)];
  };
  return all.length > 0 && card("Routes", table(["Route", "Carries", "State", "Lag", "Backlog", "Note"], all.map((route) => [
    [el("b", value(route.name)), " ", el("span.quiet", route.kind)],
    route.kind === "target" ? value(route.topic) : [value(route.table), " → ", value(route.topic)],
    badge(route.state), route.lag_seconds === 0 ? "under 3 s" : span(route.lag_seconds), number(route.backlog), note(route) || "–",
  ])));
}

function check(c) {
  return el("li." + tone(c.level), el("span.mark", { role: "img", "aria-label": c.level, title: c.level }), el("b", label(c)),
    el("div", c.level === "stale" && [badge("stale"), " "], c.detail, fix(c.fix)));
}

function instances({ instances: all, at }) {
  if (!all?.length) return card("Instances", el("p.quiet", all ? "None is running." : "They cannot be read."));
  const since = (then) => span(Math.max(0, Math.round((Date.parse(at) - Date.parse(then)) / 1000)));
  return card("Instances", el("ul.checks.instances", all.map((i) => el("li." + (i.alive ? "good" : "bad"),
    el("span.mark", { role: "img", "aria-label": i.alive ? "alive" : "dead" }),
    el("div",
      el("b", value(i.host), " ", el("span.quiet", "pid " + i.pid)), " · ", i.alive ? "up " + since(i.started_at) : "dead, last seen " + since(i.seen_at) + " ago",
      el("p.quiet", i.roles.join(", ")), el("p.quiet", i.admin, " · ", i.version),
      (i.checks ?? []).map((c) => el("p", badge(c.level), " ", words(c.name), ": ", c.detail)))))));
}

function place({ position, audit }) {
  const found = Object.entries(audit?.found ?? {}).filter(([, count]) => count > 0).map(([kind, count]) => `${number(count)} ${words(kind)}`);
  return card("Position and audit", facts([
    ["Binlog", position ? value(`${position.file}:${position.offset}`) : "not known"],
    position?.gtids && ["GTIDs", value(position.gtids)],
    position && ["Saved", [time(position.saved_at), " UTC"]],
    ["Audit", audit ? [found.join(", ") || "no discrepancy", ", at ", time(audit.at, 11), " UTC"] : "none yet"],
  ]));
}
