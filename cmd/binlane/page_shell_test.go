package main

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

// brokenWords lists the page's own words that stand on two lines. A value may break anywhere.
const brokenWords = `(() => {
  const broken = [], texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), range = new Range();
  while (texts.nextNode()) {
    const text = texts.currentNode;
    if (text.parentElement.closest("code, pre, .value:not(#pipeline)")) continue;
    for (const word of text.data.matchAll(/(?<!\S)[a-z]{2,14}(?!\S)/gi)) {
      range.setStart(text, word.index);
      range.setEnd(text, word.index + word[0].length);
      if (range.getClientRects().length > 1) broken.push(word[0]);
    }
  }
  return broken;
})()`

const brokenFlags = `[...document.querySelectorAll(".flag")].some((flag) => flag.getClientRects().length > 1)`

// fitsEveryWidth leaves the window as wide as a phone.
func (b tab) fitsEveryWidth() {
	b.t.Helper()
	for _, width := range []int64{1280, 901, 850, 700, 621, 360} {
		b.resize(width)
		if broken := b.eval(brokenWords); broken != "" {
			b.t.Errorf("at %d px, these words break across lines: %s", width, broken)
		}
		if b.eval(brokenFlags) != "false" {
			b.t.Errorf("at %d px, a command breaks inside a flag", width)
		}
		if b.eval("document.querySelector('.brand').offsetHeight < 50") != "true" {
			b.t.Errorf("at %d px, the pipeline's name takes more than two lines", width)
		}
	}
	if b.eval("[...document.querySelectorAll('.copy')].every((copy) => !copy.offsetParent || copy.offsetHeight >= 44)") != "true" {
		b.t.Error("on a phone, a Copy button is too small for a finger")
	}
}

// keepsTheFocusedCommand shows one list of commands after another, with the focus on b's button.
func (b tab) keepsTheFocusedCommand() {
	b.t.Helper()
	b.eval(`import("./page/dom.js").then(({ command, el, show, table }) => {
  const box = document.body.appendChild(el("div"));
  const list = (ids) => show(box, table(["Do"], [...ids].map((id) => [command(id)])));
  list("abc");
  box.querySelectorAll(".copy")[1].focus();
  window.focused = ["bc", "xyab", "b", "c"].map((ids) => (list(ids), box.innerText.match(/^.(?=\s*Copy)/gm).join("") + ":" + document.activeElement.ariaLabel));
  box.remove();
})`)
	stacktest.Eventually(b.t, "the lists", func() bool { return b.eval("window.focused") != "undefined" })
	if got, want := b.eval("window.focused"), "bc:Copy b,xyab:Copy b,b:Copy b,c:null"; got != want {
		b.t.Errorf("the rows and the focus were %s, not %s", got, want)
	}
}

// worksBehindAProxy opens the page at a prefix without its last slash. The overview must have a link to a transfer.
func (b tab) worksBehindAProxy(address, token string) {
	b.t.Helper()
	var failing atomic.Bool
	forward := http.StripPrefix("/ops", httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address}))
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if failing.Load() && r.URL.Query().Has("id") {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		forward.ServeHTTP(w, r)
	}))
	b.t.Cleanup(proxy.Close)
	must(b.t, b.Navigate("about:blank"))
	b.eval("location.href = '" + proxy.URL + "/ops#token=" + url.QueryEscape(token) + "'") // Navigate would take the redirect for a failure
	b.await("Live", "Checks")
	if title := b.eval("document.title"); !strings.HasPrefix(title, "✕ ") {
		b.t.Errorf("the pipeline needs an operator, and the tab's title is %q", title)
	}

	b.eval("scrollTo(0, 500), document.querySelector('#overview a').click()")
	b.await("as of")
	if got := b.eval("scrollY"); got != "0" {
		b.t.Errorf("a link opens its view at %s px", got)
	}
	b.eval("history.back()")
	stacktest.Eventually(b.t, "Back to return to the same place", func() bool { return b.eval("scrollY") == "500" })

	failing.Store(true)
	b.eval("document.querySelector('#search').select()")
	must(b.t, b.Type("nobody"))
	b.await("The search failed", "502")
	failing.Store(false)
	b.await("No transfer and no user has the id nobody")
}
