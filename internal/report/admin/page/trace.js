// What a search finds: a transfer's trace, a user's entries, or both.
import { badge, card, command, el, facts, link, number, sentence, table, time, tone, value, words } from "./dom.js";

// find takes one of ?transfer=, ?user= and ?q=, which may be either.
export async function find(kind, id, get) {
  const ask = (route, of) => get(`api/${route}?` + new URLSearchParams({ id: of }));
  const [trace, user] = await Promise.all([
    kind !== "user" && ask("trace", id),
    kind === "user" ? ask("user", id) : kind === "q" && ask("user", id).catch(() => null), // a trace can do without the ledger
  ]);
  const isUser = user?.entries?.length > 0;
  if (trace && !(trace.state === "no_row" && user)) {
    return [isUser && el("p.also", "This is also a user", user.head && `, with ${inLane(user)}`, ": see user ", link("user", user.user_id)), traceView(trace)];
  }
  if (!isUser) {
    return el("section.card.answer.plain", el("h1", kind === "user" ? "User " : "Nothing has the id ", value(id)),
      el("p.lead", trace && trace.answer + " ", "The ledger has no entry of such a user. A transfer that has not reached the ledger is found by its own id."));
  }
  return [traceView(await ask("trace", (user.head ?? user.entries[0]).transfer_id), user), userView(user)];
}

const inLane = ({ in_lane: count }) => `${number(count)}${count >= 10_000 ? " or more" : ""} ${count === 1 ? "entry" : "entries"} not yet ended`;

function traceView(t, user) {
  const [first, ...others] = t.waits;
  return [
    user && el("p.also", "User ", value(user.user_id), user.head ? ` has ${inLane(user)}. This is the first of them.` : " waits for nothing. This is their latest transfer."),
    el("section.card.answer." + tone(t.state),
      el("div.title", el("h1", "Transfer ", value(t.transfer_id)), badge(t.state),
        t.user_id && el("span", "user ", link("user", t.user_id)), el("span.quiet.asof", "as of ", time(t.at, 11), " UTC")),
      el("p.lead", t.answer),
      first && el("ul.waits", wait(first, t.answer.endsWith(first.detail + ".")), others.map((w) => wait(w, false))),
      t.unread.map((what) => el("p.unread", el("span.badge.warn", "not read"), " ", sentence(what)))),
    el("div.story", t.events.length > 0 && card(["History", el("small", "UTC")], el("ol.events", t.events.map(event))), t.row && row(t.row)),
  ];
}

// wait leaves out the detail that the answer has told. Each condition stands before its command.
function wait(w, told) {
  return el(told ? "li.told" : "li",
    !told && el("p", sentence(w.detail), "."),
    w.behind != null && el("p", "See transfer ", link("transfer", w.behind)),
    w.fixes && facts(w.fixes.map((fix) => [sentence(fix.when), command(fix.command)])));
}

function event(e, i, all) {
  const newDay = i === 0 || all[i - 1].at.slice(0, 10) !== e.at.slice(0, 10);
  const mood = e.outcome === "unknown" ? "bad" : e.outcome === "not_executed" ? "warn" : tone(e.outcome ?? e.state);
  return el("li." + mood,
    el("span.when", newDay && el("small", time(e.at, 0, 10)), time(e.at, 11, 23)),
    el("b", e.kind),
    el("div", e.text, e.again && el("span.quiet", `; ${number(e.again.length + 1)} times in all, until `, time(e.again.at(-1))),
      e.body && el("pre", e.body.trim())));
}

function row(r) {
  return card("Row", facts([
    ["user", value(r.user_id)],
    ["status", value(r.status ?? "null")],
    r.due && ["due", [time(r.due), " UTC"]],
    r.destination && ["destination", value(r.destination)],
    ...r.fields.map((field) => [field.name, value(field.value)]),
  ]));
}

function userView(user) {
  return card(["Entries of user ", value(user.user_id), el("small", user.more ? `the latest ${user.entries.length}; binlane list --user has all` : "newest first")],
    table(["Transfer", "State", "Entered (UTC)", "Changed", "Reason"], user.entries.map((e) => [
      link("transfer", e.transfer_id), badge(e.state), time(e.entered_at), time(e.changed_at), e.reason,
    ])));
}
