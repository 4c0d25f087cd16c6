package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack/browser"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

// tab is a browser's.
type tab struct {
	*browser.Browser
	t *testing.T
}

func (b tab) eval(expression string) string {
	b.t.Helper()
	value, err := b.Eval(expression)
	must(b.t, err)
	return value
}

func (b tab) resize(width int64) {
	b.t.Helper()
	must(b.t, b.Resize(width, 740))
}

// await waits until the page shows all of the words, and requires that no value became markup or outgrew its place.
func (b tab) await(words ...string) {
	b.t.Helper()
	var text string
	defer func() {
		if b.t.Failed() {
			b.t.Logf("the page shows:\n%s\n%s", text, b.TakeActivity().Complaints)
		}
	}()
	for _, word := range words {
		stacktest.Eventually(b.t, "the page to show "+word, func() bool {
			text, _ = b.Eval("document.body?.innerText") // it fails while a page loads
			return strings.Contains(text, word)
		})
	}
	if b.eval("document.querySelectorAll('img, marquee').length") != "1" {
		b.t.Errorf("a value became markup")
	}
	if b.eval("document.documentElement.scrollWidth <= innerWidth") != "true" {
		b.t.Errorf("the page is wider than its window")
	}
	if b.eval("[...document.querySelectorAll('.checks li > b')].every((name) => name.scrollWidth <= name.clientWidth)") != "true" {
		b.t.Errorf("a name is printed over the text beside it")
	}
	if html := b.eval("document.documentElement.outerHTML"); strings.Contains(html, password) {
		b.t.Errorf("a secret is shown")
	}
}

func TestThePageInABrowser(t *testing.T) {
	t.Parallel()
	const markup, token = `<img src=x onerror=alert(1)><marquee>`, "t+k%41#&/" + password
	doubted, waiting, user := "1"+markup, "2 & #?", strings.Repeat("u", 60)+markup
	s := newRouteScene(t, setting{executor: "timeout: 1s", sections: []string{"admin: {token: '" + token + "'}"}})
	s.exec("ALTER TABLE {table} MODIFY id VARCHAR(64), MODIFY user_id VARCHAR(128), ADD memo TEXT, ADD KEY (user_id)")
	s.exec("CREATE TABLE {name}.outbox (id VARCHAR(64), message_id INT, message_type TEXT, message_key TEXT, payload TEXT)")
	s.sections = append(s.sections, s.sql(`outboxes: [{name: shop_events, table: {name}.outbox, topic: "{name}.{type}"}]`))
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "answer "+markup, http.StatusInternalServerError)
	}))
	t.Cleanup(service.Close)
	s.configure("fields: [amount,", "fields: [memo, amount,", s.bank.Addr(), service.Listener.Addr().String())
	address := stacktest.ClosedAddress(t)
	p := s.watch(s.program.ServeAt(address, "run"))
	s.awaitReady(p)
	for _, id := range []string{doubted, waiting} {
		s.exec("INSERT INTO {table} (id, user_id, status, memo) VALUES (?, ?, 'PREPARATION', ?)", id, user, "memo \u202e"+markup)
	}
	s.exec("INSERT INTO {name}.outbox (id) VALUES (?)", "3"+markup)
	s.awaitCount("chore = 'decide'", "1")
	s.watchRaces()
	s.command(0, "retry", waiting, "--note", "note "+markup)
	for path, want := range map[string]int{"/": 200, "/api/trace?id=1": 401, "/metrics": 200} {
		if got, _ := p.Get(path); got != want {
			t.Errorf("without the token, %s gives %d", path, got)
		}
	}

	started, err := browser.Start(t.Context(), t.TempDir())
	must(t, err)
	t.Cleanup(started.Close)
	b, home := tab{started, t}, "http://"+address+"/"
	b.resize(1100)
	must(t, b.Navigate(home))
	b.await("This page needs its token", "binlane page", "ready")
	b.eval("document.querySelector('#token').focus()")
	must(t, b.Type("mistyped"))
	b.await("is wrong, or has been replaced")
	must(t, b.Type(token))
	b.await("Live", "Held lanes")

	b.eval("localStorage.clear()")
	must(t, b.Navigate("about:blank"))
	if refused := b.TakeActivity(); len(refused.Complaints) == 0 || len(refused.Requests) == 0 {
		t.Errorf("the browser complains of each refused request, but it has noted %+v", refused)
	}
	must(t, b.Navigate(ask[pageResult](s, "page").Links[0].URL))
	b.await("Live", s.name, "Held lanes", user, doubted, "pid "+strconv.Itoa(p.PID()), "binlog.")
	if got := b.eval("location.href"); got != home {
		t.Errorf("the address bar keeps %s", got)
	}
	b.await("Routes", "route shop_events", "parked", "it has no type", "row 3"+markup, "binlane route skip shop_events")
	b.keepsTheFocusedCommand()
	b.fitsEveryWidth()
	b.await("Routes")
	must(t, b.Navigate(home+"?user="+url.QueryEscape(strings.ToUpper(user))))
	b.await("1 transfer that may or may not be paid and 1 that is not paid yet", "may or may not have been paid", waiting)
	b.eval("document.querySelector('h1 a').click()")
	b.await("answer "+markup, `memo \u202e`+markup)

	b.eval("document.querySelector('.brand').click(), document.querySelector('#search').focus()")
	b.await("Checks")
	stacktest.Eventually(t, "the chart to have a line", func() bool {
		return b.eval("document.querySelector('#backlog .edge')?.getAttribute('d').includes('L')") == "true"
	})
	must(t, b.Type(" "+waiting+" "))
	b.await("is not paid yet: it waits behind", "note "+markup, fmt.Sprintf("binlane resolve '%s' --as succeeded --call ", doubted))
	if got := b.eval("location.href"); got != home+"?q="+url.QueryEscape(waiting) {
		t.Errorf("the trace is at %s", got)
	}
	b.eval("document.querySelector('.waits a').click()")
	b.await("answer " + markup)
	b.fitsEveryWidth()
	b.eval("history.back()")
	b.await("is not paid yet: it waits behind")
	b.eval("document.querySelector('#search').select()")
	must(t, b.Type("nobody"))
	b.await("No transfer and no user has the id nobody")
	b.offersATransferAndAUserAlike(s)

	activity := b.TakeActivity()
	if len(activity.Complaints) > 0 {
		t.Errorf("the console has %s", activity.Complaints)
	}
	for _, request := range activity.Requests {
		if asked, err := url.Parse(request); err != nil || asked.Host != address || strings.Contains(asked.RequestURI(), password) {
			t.Errorf("the page asked for %s", request)
		}
	}
	b.worksBehindAProxy(address, token)
	p.Kill()
	b.await("Stale", "does not answer")
	b.search("7")
	b.await("The search failed", "does not answer")
}
