// The overview: all that binlane status shows.
import { layers } from "./chart.js";
import { amount, badge, byId, card, command, el, facts, link, number, sentence, show, span, table, time, tone, value, words } from "./dom.js";

const gravity = ["failing", "stale", "warning", "unknown", "ok"];

// A route's name, or a job's, is the user's own.
const label = ({ name }) => (/^(route|export) /.test(name) ? name : words(name));

export function showStatus(report) {
  const checks = report.checks.toSorted((a, b) => gravity.indexOf(a.level) - gravity.indexOf(b.level));
  show(byId("pipeline"), report.pipeline);
  show(byId("verdict"), verdict(report.headline));
  show(byId("figures"), figures(report));
  show(byId("kept"), keptBack(report.backlog));
  show(byId("states"), layers.toReversed().map((state) => key(state, counted(report.backlog, state))));
  show(byId("ended"), ["succeeded", "rejected", "deferred", "skipped", "excluded"].map((state) => key(state, report.ended?.[state])));
  show(byId("held"), stops(report), held(report.held), doubts(report), destinations(report.destinations));
  show(byId("routes"), routes(report), exportJobs(report.exports ?? []));
  for (const id of ["lookup", "summary", "charts", "held"]) byId(id).hidden = !report.transfers;
  show(byId("details"),
    card("Checks", el("ul.checks", checks.filter((c) => c.level !== "ok").map(check)), el("ul.checks.passing", checks.filter((c) => c.level === "ok").map(check))),
    el("div.stack", instances(report), report.transfers && place(report)));
}

function verdict({ level, text, also, transfer_ids: ids }) {
  return el("p.verdict." + tone(level), el("b", linked(text, ids)), also.map((more) => el("span", linked(more, ids))));
}

// linked makes a link of the transfer that a sentence names. The cards below link it too.
function linked(text, ids) {
  const named = /^(.*? transfer )("(?:[^"\\]|\\.)*"|\S+?)( was paid.*|\.)$/.exec(text);
  const id = ids.find((one) => [one, JSON.stringify(one)].includes(named?.[2]));
  return id == null ? text : [named[1], link("transfer", id), named[3]];
}

// counted is null for a 0 that may be false.
const counted = (backlog, state) => (backlog?.[state] === 0 && state === "in_kafka" && !backlog.complete ? null : backlog?.[state]);

// atLeast is for a count that may lack some.
const atLeast = (count, complete) => (complete ? number(count) : count > 0 ? [el("span", "at least "), number(count)] : "Not known");

const awaited = {
  operator: "an operator", pause: "a pause to end", window: "a window to end", outage: "an outage to end", answer: "the payment service's answer", backoff: "another try",
};

function keptBack(backlog) {
  const causes = Object.keys(awaited).filter((cause) => backlog?.kept_back[cause] > 0);
  const counts = causes.map((cause) => el("span", backlog.flowing == null && "at least ", el("b", number(backlog.kept_back[cause])), " for ", awaited[cause]));
  return counts.length > 0 && [el("span.quiet", "Kept back, and waiting"), counts];
}

function backlogNote(backlog) {
  if (!backlog?.complete) return backlog?.uncounted;
  return backlog.kept_back.total > 0 ? [backlog.flowing == null && "at least ", number(backlog.kept_back.total), " kept back"] : "not yet ended";
}

function drainNote({ backlog, drain_seconds: drain }) {
  if (!backlog?.complete) return "the backlog is not known";
  if (backlog.total === 0) return "nothing waits";
  if (backlog.kept_back.total === 0) return drain == null ? "no pace to go by" : "at that pace";
  return drain == null ? "no estimate for what is kept back" : `for the ${number(backlog.flowing)} not kept back`;
}

function figures(report) {
  const { backlog, calls } = report;
  const figure = (name, text, ...note) => el("div", el("dt", name), el("dd", el("b", text), el("small", note)));
  const idle = backlog?.complete && backlog.total === 0;
  return [
    figure("Backlog", atLeast(backlog?.total, backlog?.complete), backlogNote(backlog)),
    figure("Throughput", number(report.ended_per_second, report.ended_per_second < 10 ? 1 : 0), "a second, over 30 s"),
    figure("Time to drain", idle ? "–" : span(report.drain_seconds), drainNote(report)),
    figure("Oldest wait", idle ? "–" : span(report.oldest_wait_seconds), idle ? "nothing waits" : report.oldest_wait_seconds == null ? "not known" : "since its move"),
    figure("Calls in flight", [number(calls?.in_flight), calls?.limit > 0 && el("span", " of " + number(calls.limit))],
      calls?.limit > 0 && el("progress", { max: calls.limit, value: calls.in_flight, "aria-label": "Slots taken" })),
    figure("Relay lag", span(report.lag_seconds), report.lag_seconds == null ? "not known" : "behind the binlog"),
  ];
}

const key = (state, count) => el("div", el("dt." + state, state === "in_kafka" ? "in Kafka" : words(state)), el("dd", number(count)));

// A fix is a command, or a sentence.
const fix = (text) => text && (text.startsWith("binlane ") ? command(text) : el("p.fix", sentence(text)));

// Each condition stands before its command.
const choices = (all) => el("ul.choices", all.map((choice) => el("li", el("p", sentence(choice.when), ":"), command(choice.command))));

// pauseWords has, for each reason, what is kept back unless a destination is, and its state.
const pauseWords = {
  operator: ["All calls", "paused"], destination_paused: [null, "paused"], breaker: ["All calls", "tripped"], destination_breaker: [null, "tripped"],
  ledger_stopped: ["All calls", "stopped"], executor_unreachable: ["One process's calls", "stopped"], gap: ["New transfers", "stopped"], repartition: ["New transfers", "paused"],
};

function stops({ pauses, closed }) {
  const subject = (destination, whole) => (destination ? ["Calls to ", value(destination)] : whole);
  const paused = (pauses ?? []).map((p) => {
    const [whole, state] = pauseWords[p.reason];
    return [subject(p.destination, whole), [badge(state), el("p", sentence(p.detail), p.by && [", by ", value(p.by)])], [p.advice && el("p.advice", sentence(p.advice), "."), choices(p.choices)]];
  });
  const windows = (closed ?? []).map(({ destination, until }) => [
    subject(destination, "All calls"), [badge("closed"), el("p", "A maintenance window, until ", time(until), " UTC")], el("p.advice", "It ends by itself."),
  ]);
  const rows = [...paused, ...windows];
  return rows.length > 0 && card("What keeps work back", table(["What", "State", "To go on"], rows));
}

const among = (shown, count, which) => count > 0 && el("small", count > shown ? `${which} ${shown} of ${number(count)}` : number(count));

function lanes(all, state) {
  return table(["User", "Behind transfer", "State", "To go on"], all.map((lane) => [
    link("user", lane.user_id), link("transfer", lane.transfer_id), [state(lane), el("p", sentence(lane.reason))], choices(lane.choices),
  ]));
}

function held(all) {
  const title = ["Held lanes", among(all?.lanes.length, all?.count, "the oldest")];
  if (!all?.count) return card(title, el("p.quiet", all ? "No user waits for an operator." : "The ledger cannot be read."));
  return card(title, lanes(all.lanes, (lane) => badge(lane.state)));
}

function doubts({ doubts: all, at }) {
  const state = (lane) => [badge("in_doubt"), el("span.quiet", " for ", span(Math.max(0, Date.parse(at) - Date.parse(lane.since)) / 1000))];
  return all?.count > 0 && card(["Calls in doubt", among(all.lanes.length, all.count, "the oldest")],
    el("p.quiet.note", "These may still settle without you. While a call may be running, only a payment can be confirmed."), lanes(all.lanes, state));
}

function destinations(all) {
  const took = (seconds) => (seconds < 1 ? amount(seconds * 1000, "ms") : span(seconds));
  return all?.count > 0 && card(["Destinations", among(all.rows.length, all.count, "the shut and the busiest")],
    table(["Destination", "State", "Backlog", "In flight", "Call time"], all.rows.map((d) => [
      el("b", value(d.name)), [badge(d.state), d.until && [" until ", time(d.until), " UTC"]], atLeast(d.backlog, d.complete), number(d.in_flight),
      d.call_seconds == null ? el("span.quiet", "no recent call") : [took(d.call_seconds), el("span.quiet", ", at most ", took(d.slowest_call_seconds))],
    ])),
    all.unassigned > 0 && el("p.quiet", "Transfers whose destination is not known yet: ", number(all.unassigned)));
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
    badge(route.state), route.lag_seconds === 0 ? ["under ", span(3)] : span(route.lag_seconds), number(route.backlog), note(route) || "–",
  ])));
}

function exportJobs(all) {
  const note = (job) => [job.failure && el("p", sentence(job.failure)), job.held.map((h) => [el("p", badge("held"), " ", value(h.period), ": ", h.reason), choices(h.choices)])];
  return all.length > 0 && card("Settlement files", table(["Job", "Last delivered", "Next", "Overdue", "Note"], all.map((job) => [
    el("b", value(job.name)), job.last ? value(job.last.period) : "–", [value(job.next.period), " at ", time(job.next.due_at), " UTC"],
    job.overdue_seconds > 0 ? span(job.overdue_seconds) : "–", job.failure || job.held.length > 0 ? note(job) : "–",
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
    ["Audit", audit ? [found.join(", ") || "no discrepancy", ", at ", time(audit.at, 11), " UTC"] : position ? "none yet" : "not known"],
  ]));
}
