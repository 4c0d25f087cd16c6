// Every value reaches the document as a text node or an attribute, never as markup.

const drawn = new Set(["svg", "path", "line", "text", "circle"]);

// el("td.number", {title}, "text", node): the attributes are optional, and children that are null, false or "" are left out.
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = drawn.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  if (classes.length) node.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(children.shift())) node.setAttribute(name, value);
  }
  node.append(...nodes(children));
  return node;
}

function nodes(children) {
  return children.flat(Infinity).filter((child) => child || child === 0).map((child) => (child instanceof Node ? child : new Text(visible(child))));
}

// visible spells out the characters that would hide or reorder the text around them.
function visible(text) {
  return String(text).replace(/[^\P{Cc}\t\n\r]|\p{Bidi_Control}/gu, (c) => "\\u" + c.codePointAt(0).toString(16).padStart(4, "0"));
}

// purpose is where a link leads, or what a button copies. A control never changes its purpose: another takes its place.
const purpose = (node) => (node instanceof HTMLElement && node.matches("a, button") ? node.getAttribute("href") ?? node.ariaLabel : null);

const holds = (node, wanted) => node instanceof Element && [node, ...node.querySelectorAll("a, button")].some((one) => purpose(one) === wanted);

// followFocus adds or removes children before the one that has the focus, until it stands where its successor does.
function followFocus(parent, wanted) {
  const focused = purpose(document.activeElement);
  if (focused == null || !parent.contains(document.activeElement)) return;
  const now = [...parent.childNodes].findIndex((child) => child.contains(document.activeElement));
  const next = holds(wanted[now], focused) ? now : wanted.findIndex((child) => holds(child, focused));
  if (next < 0) return;
  for (let i = now; i > next; i--) parent.firstChild.remove();
  for (let i = now; i < next; i++) parent.prepend(new Text());
}

// show changes only what differs, so that a refresh keeps the reader's focus and selection.
export function show(parent, ...children) {
  const wanted = nodes(children);
  followFocus(parent, wanted);
  wanted.forEach((next, i) => {
    const now = parent.childNodes[i];
    if (!now) parent.append(next);
    else if (now.nodeName !== next.nodeName || purpose(now) !== purpose(next)) now.replaceWith(next);
    else if (!now.isEqualNode(next)) update(now, next);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

function update(now, next) {
  if (now instanceof Text) {
    now.data = next.data;
    return;
  }
  for (const name of now.getAttributeNames()) if (!next.hasAttribute(name)) now.removeAttribute(name);
  for (const { name, value } of next.attributes) now.setAttribute(name, value);
  show(now, [...next.childNodes]);
}

export const byId = (id) => document.getElementById(id);

export const value = (text) => el("bdi.value", text === "" ? '""' : text);

export const link = (kind, id) => el("a", { href: "?" + new URLSearchParams({ [kind]: id }) }, value(id));

export const words = (name) => name.replaceAll("_", " ");

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

const tones = {
  good: ["ok", "succeeded", "running", "open"],
  bad: ["failing", "stale", "in_doubt", "rejected", "parked", "stopped", "tripped"],
  warn: ["warning", "held", "unseen", "starting", "paused", "closed"],
  busy: ["waiting", "sending", "accepted", "booked", "sweeping"],
};

export const tone = (name) => Object.keys(tones).find((key) => tones[key].includes(name)) ?? "plain";

export const badge = (name) => el("span.badge." + tone(name), words(name));

export const card = (title, ...children) => el("section.card", el("h2", title), children);

// table becomes a list of labelled lines on a narrow screen.
export function table(heads, rows) {
  return el("table",
    el("thead", el("tr", heads.map((head) => el("th", { scope: "col" }, head)))),
    el("tbody", rows.map((row) => el("tr", row.map((cell, i) => el("td", { "data-head": heads[i] }, el("div", cell)))))));
}

export const facts = (pairs) => el("dl.facts", pairs.filter(Boolean).map(([name, text]) => [el("dt", name), el("dd", text)]));

export function command(text) {
  // A line would otherwise break after the dashes of a flag.
  const unbroken = text.split(/(?<= )(--[a-z-]{1,20})/).map((part, i) => (i % 2 ? el("span.flag", part) : part));
  return el("div.command", el("code", unbroken), navigator.clipboard && el("button.copy", { type: "button", "aria-label": "Copy " + text }, "Copy"));
}

export const number = (n, digits = 0) => (n == null ? "–" : n.toLocaleString("en", { maximumFractionDigits: digits }));

// amount keeps a number and its unit on one line.
export const amount = (n, unit, digits = 0) => number(n, digits) + "\u00a0" + unit;

export function span(seconds) {
  if (seconds == null) return "–";
  const s = Math.round(seconds);
  if (seconds < 10) return amount(seconds, "s", 1);
  if (s < 120) return amount(s, "s");
  if (s < 7200) return amount(s / 60, "min");
  return s < 172800 ? amount(s / 3600, "h", 1) : amount(s / 86400, "days", 1);
}

// Times are in UTC, as in binlane's commands and logs. The reader's own zone is in the tooltip.
export function time(at, from = 0, to = 19) {
  const date = new Date(at);
  return el("time", { datetime: at, title: date.toString() }, date.toISOString().slice(from, to).replace("T", " "));
}
