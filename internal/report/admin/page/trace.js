// What a search finds: a transfer's trace, a user's transfers, or the choice between them. The sentences are the server's.
import { card, command, el, facts, link, number, sentence, table, time, tone, value } from "./dom.js";

// find takes one of ?transfer=, ?user= and ?q=, which may be either.
export async function find(kind, id, get) {
  const ask = (route) => get(`api/${route}?` + new URLSearchParams({ id }));
  if (kind === "q") {
    const matches = await ask("search");
    if (matches.transfer === "yes" && matches.user === "no") kind = "transfer";
    else if (matches.user === "yes" && matches.transfer === "no") kind = "user";
    else return matchesView(matches);
  }
  return kind === "user" ? userView(await ask("user")) : traceView(await ask("trace"));
}

// matchesView shows nothing of either, since one of them is likely another customer's.
function matchesView(m) {
  const found = m.transfer === "yes" || m.user === "yes";
  const offer = (kind, what) => card(el("a", { href: "?" + new URLSearchParams({ [kind]: m.id }) }, sentence(kind), " ", value(m.id)), el("p.quiet", what));
  return [
    el("section.card.answer.plain", el("h1", found ? "Which do you mean?" : "Nothing was found"), el("p.lead", m.answer), unread(m.unread)),
    found && el("div.pair", offer("transfer", "One payment, and what became of it."), offer("user", "One customer, and their transfers.")),
  ];
}

const payments = {
  paid: ["good", "paid"], uncertain: ["bad", "may be paid"], pending: ["busy", "not paid yet"],
  declined: ["bad", "declined"], not_sent: ["plain", "not sent"], unknown: ["plain", "not known"],
};

// look gives the tone and the word for a transfer. The payment decides, so that only what was paid is green.
function look({ payment, state }) {
  if (payment === "uncertain" && tone(state) === "busy") return ["busy", "being paid"];
  const [mood, word] = payments[payment];
  return [payment === "pending" && tone(state) === "warn" ? "warn" : mood, word];
}

const paymentBadge = (t) => el("span.badge." + look(t)[0], look(t)[1]);

const asOf = (at) => el("span.quiet.asof", "as of ", time(at, 11), " UTC");

const unread = (all) => all.map((what) => el("p.unread", el("span.badge.warn", "not read"), " ", sentence(what)));

function traceView(t) {
  return [
    answer(t, el("h1", "Transfer ", value(t.transfer_id)), t.user_id && el("span", "user ", link("user", t.user_id)), asOf(t.at)),
    el("div.story", t.events.length > 0 && card(["History", el("small", "UTC")], el("ol.events", t.events.map(event))), t.row && row(t.row)),
  ];
}

function answer(t, title, ...notes) {
  const [first, ...others] = t.waits;
  return el("section.card.answer." + look(t)[0],
    el("div.title", title, paymentBadge(t), notes),
    el("p.lead", t.answer),
    el("ul.waits", el("li", el("p.quiet", t.detail)), first && wait(first, t.detail.endsWith(first.detail + ".")), others.map((w) => wait(w, false))),
    unread(t.unread));
}

// wait leaves out the detail that the trace's own has told. Each condition stands before its command.
function wait(w, told) {
  return el(told ? "li.told" : "li",
    !told && el("p.quiet", sentence(w.detail), "."),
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

// userTone is that of the gravest transfer. It is good only if all were looked at.
function userTone(user) {
  const moods = user.transfers.map((t) => look(t)[0]);
  return ["bad", "warn", "busy", "plain"].find((mood) => moods.includes(mood)) ?? (user.complete && moods.length > 0 ? "good" : "plain");
}

function userView(user) {
  const note = user.more_transfers ? "unpaid first, and only the first 25 of each kind" : "unpaid first";
  return [
    el("section.card.answer." + userTone(user),
      el("div.title", el("h1", "User ", value(user.user_id)), asOf(user.at)), el("p.lead", user.answer), unread(user.unread)),
    user.first && answer(user.first, el("h1", "Transfer ", link("transfer", user.first.transfer_id))),
    user.transfers.length > 0 && card(["Transfers of user ", value(user.user_id), el("small", note)],
      table(["Transfer", "Payment", "Status", "Changed (UTC)", "Summary"], user.transfers.map((t) => [
        link("transfer", t.transfer_id), paymentBadge(t), t.status != null && value(t.status), t.changed_at && [time(t.changed_at, 0, 10), " ", time(t.changed_at, 11)], `It ${t.summary}.`,
      ]))),
  ];
}
