// Polls the process, follows the address bar, and says when what is shown is no longer fresh.
import * as chart from "./chart.js";
import { byId, command, el, sentence, show, span, value } from "./dom.js";
import * as place from "./place.js";
import { showStatus } from "./status.js";
import { hasToken, headers, keepToken, takeToken } from "./token.js";
import { find } from "./trace.js";

const pollEvery = 2000;
const hiddenPollEvery = 10_000;
const searchEvery = 4000;
const historyEvery = 60_000;
// A status waits seven seconds for a Kafka that hangs, and then says so.
const staleAfter = 10_000;

// locked means that the process refused the token, or its absence, when it was last asked.
let locked = false;

async function ask(path) {
  try {
    // A relative address would inherit a user and password from the address bar, which fetch refuses.
    return await fetch(new URL(path, location.origin + location.pathname), { headers: headers(), signal: AbortSignal.timeout(15_000) });
  } catch {
    locked = false;
    throw new Error("this binlane process does not answer");
  }
}

async function get(path) {
  const response = await ask(path);
  const refused = response.status === 401;
  if (refused) await showLocked();
  locked = refused;
  if (response.ok) return response.json();
  const isJSON = response.headers.get("Content-Type") === "application/json";
  throw new Error(isJSON ? (await response.json()).error : `this binlane process does not answer, and a proxy gives the status ${response.status}`);
}

// showLocked tells what needs no token.
async function showLocked() {
  const readiness = await ask("readyz");
  show(byId("readiness"), await readiness.text());
  show(byId("how"), command("binlane page"));
  show(byId("refusal"), hasToken() && "The token that this browser has is wrong, or has been replaced.");
}

// feed is one thing that is kept fresh. Its age goes by this browser's clock alone.
function feed(period, load, apply) {
  let timer, round = 0;
  const f = {
    freshAt: null, askedAt: null, failure: null,
    async refresh() {
      clearTimeout(timer);
      const mine = ++round;
      f.askedAt = Date.now();
      try {
        const loaded = await load();
        if (mine !== round) return;
        apply(loaded);
        [f.freshAt, f.failure] = [Date.now(), null];
      } catch (error) {
        if (mine !== round) return;
        f.failure = error.message;
      }
      f.askedAt = null;
      timer = setTimeout(f.refresh, document.hidden ? hiddenPollEvery : period);
      showFreshness();
    },
    trouble: () => f.failure ?? (f.askedAt && Date.now() - f.askedAt > staleAfter ? "this binlane process is slow to answer" : null),
  };
  return f;
}

function sought() {
  return [...new URLSearchParams(location.search)].find(([kind]) => ["transfer", "user", "q"].includes(kind));
}

const status = feed(pollEvery, () => get("api/status"), (report) => {
  if (status.failure) lastHour.refresh();
  chart.record(report);
  showStatus(report);
  chart.draw();
});
const lastHour = feed(historyEvery, () => get("api/history"), ({ points }) => {
  chart.recall(points);
  chart.draw();
});
const search = feed(searchEvery, async () => sought() && find(...sought(), get), (view) => {
  show(byId("found"), view);
  if (search.freshAt == null) place.restore();
});

// searchFailure takes the place of an answer that never came.
const searchFailure = (why) => el("section.card.answer.bad",
  el("h1", "The search failed"),
  el("p.lead", "Nothing is known about ", value(sought()[1]), " yet. The page tries again by itself."),
  el("p.quiet", sentence(why), "."));

const marks = { good: "✓", warn: "▲", bad: "✕" };

// health is the verdict, as short as a tab needs it.
function health() {
  if (locked) return "Locked";
  if (status.trouble()) return "✕ Stale";
  const verdict = document.querySelector(".verdict");
  const mood = Object.keys(marks).find((name) => verdict?.classList.contains(name));
  return verdict && `${marks[mood] ?? "?"} ${verdict.querySelector("b").textContent}`;
}

function showFreshness() {
  document.body.classList.toggle("locked", locked);
  byId("locked").hidden = !locked;
  const unanswered = search.failure != null && search.freshAt == null && sought() != null;
  if (unanswered) show(byId("found"), searchFailure(search.failure));
  const troubled = [status, !unanswered && search].find((f) => f && f.trouble());
  for (const id of ["verdict", "overview"]) byId(id).classList.toggle("stale", Boolean(status.trouble()));
  byId("found").classList.toggle("stale", !unanswered && Boolean(search.trouble()));
  const shown = troubled?.freshAt ? `What you see is from ${new Date(troubled.freshAt).toISOString().slice(11, 19)} UTC, and may no longer be true.` : "";
  show(byId("alarm"), troubled && el("p.alarm", el("b", shown ? "Stale. " : "No data. "), sentence(troubled.trouble()), ". ", shown));
  show(byId("pulse"), locked ? el("span.plain", "Locked") : status.trouble()
    ? el("span.bad", status.freshAt ? "Stale for " + span(Math.round((Date.now() - status.freshAt) / 1000)) : "No data")
    : el(status.freshAt ? "span.good" : "span.plain", status.freshAt ? "Live" : "Connecting"));
  document.title = [sought()?.join(" ").replace(/^q /, ""), health(), byId("pipeline").textContent, "binlane"].filter(Boolean).join(" · ");
}

function route() {
  const [, id] = sought() ?? [];
  place.leave();
  byId("search").value = id ?? "";
  document.body.classList.toggle("searching", id != null);
  byId("overview").hidden = id != null;
  byId("found").hidden = id == null;
  show(byId("found"), el("p.quiet", "Searching…"));
  [search.freshAt, search.failure] = [null, null];
  search.refresh();
  chart.draw();
}

function go(address) {
  if (address.href !== location.href) history.pushState(null, "", address);
  route();
  place.forget();
}

const refreshAll = () => [status, lastHour, search].forEach((f) => f.refresh());

byId("unlock").addEventListener("submit", (event) => {
  event.preventDefault();
  keepToken(byId("token").value);
  event.target.reset();
  refreshAll();
});

byId("lookup").addEventListener("submit", (event) => {
  event.preventDefault();
  const id = byId("search").value.trim();
  go(new URL(id ? "?" + new URLSearchParams({ q: id }) : "./", location.href));
});

addEventListener("click", (event) => {
  const copy = event.target.closest(".copy");
  copy && navigator.clipboard.writeText(copy.previousSibling.textContent).then(() => show(copy, "Copied"), () => show(copy, "Not copied"));
  const anchor = event.target.closest("a");
  if (anchor && !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey)) {
    event.preventDefault();
    go(new URL(anchor.href));
    byId("found").focus({ preventScroll: true });
  }
});

addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input")) {
    event.preventDefault();
    byId("search").select();
  }
});

addEventListener("popstate", route);
// A link that is opened in a tab which has the page changes only the fragment, and loads nothing.
addEventListener("hashchange", () => {
  takeToken();
  refreshAll();
});
document.addEventListener("visibilitychange", () => document.hidden || refreshAll());
setInterval(showFreshness, 1000);
takeToken();
status.refresh();
lastHour.refresh();
route();
