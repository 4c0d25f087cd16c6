package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/report/status"
)

// example has a page's code blocks, in order, with the scene's names in place of the page's.
type example struct {
	*scene
	blocks []string
}

func newExample(t *testing.T, page string) example {
	t.Parallel()
	return example{scene: newRouteScene(t, setting{})}.turnTo(page)
}

// turnTo returns another page's example, on the same servers.
func (e example) turnTo(page string) example {
	text, err := os.ReadFile("../../docs/reference/" + page)
	must(e.t, err)
	e.blocks = nil
	ours := strings.NewReplacer("shop", e.name, "reports.", e.name+"_reports.")
	for _, block := range regexp.MustCompile("(?s)```\\w+\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
		e.blocks = append(e.blocks, ours.Replace(block[1]))
	}
	return e
}

func (e example) write(configuration string) {
	must(e.t, os.WriteFile(e.program.Config, []byte(e.sql("state: {schema: {name}_state}\n")+configuration), 0o600))
}

func TestOutboxPage(t *testing.T) {
	e := newExample(t, "outbox.md")
	e.exec(e.blocks[0])
	e.write(e.blocks[1])
	p := e.serve("run")
	e.exec(e.blocks[2])
	topic := e.name + ".order-paid"
	r := e.awaitTopic(topic, 1)[0]
	if got := "topic    " + topic + "\nkey      " + string(r.key) + "\nheaders  " + r.headers + "\nvalue    " + string(r.value) + "\n"; got != e.blocks[3] {
		t.Errorf("the record is\n%s", got)
	}
	e.stop(p)

	e.exec(e.blocks[4])
	e.write(e.blocks[1] + e.blocks[5])
	e.serve("run")
	e.exec("INSERT INTO {name}.outbox (message_id, message_type) VALUES ('a', 'order-paid'), ('b', 'no topic')")
	e.awaitQuery("SELECT GROUP_CONCAT(status, failures, sent_at IS NULL, failed_at IS NULL, remark IS NULL ORDER BY id) FROM {name}.outbox", "DONE0011,FAILED1100")
}

func TestOutboxPageWithDebeziumsTable(t *testing.T) {
	e := newExample(t, "outbox.md")
	e.exec(e.blocks[6] + `INSERT INTO {name}.outboxevent VALUES ('a', 'order', '42', 'Order Paid', '{"total": 1.0}')`)
	servers, _, _ := strings.Cut(e.blocks[1], "outboxes:")
	e.write(servers + e.blocks[7])
	asking := e.launch("run")
	e.awaitExit(asking, 2)
	wantWords(t, asking.Log(), "has rows from before", "existing to publish")

	e.write(servers + e.blocks[7] + "    existing: publish\n")
	e.serve("run")
	r := e.awaitTopic("{name}.event.order", 1)[0]
	if got := string(r.key) + " " + r.headers + " " + string(r.value); got != `42 id=a type=Order Paid {"total": 1.0}` {
		t.Errorf("the record is %s", got)
	}
}

func TestFeedsPage(t *testing.T) {
	e := newExample(t, "feeds.md")
	e.exec(e.blocks[0])
	e.write(e.blocks[1])
	e.serve("run")
	if r := e.awaitTopic("{name}.orders", 1)[0]; gjson.GetBytes(r.value, "[op,before,after.status,source.snapshot]").Raw != `["r",null,"NEW","true"]` {
		t.Errorf("the snapshot's record is %s", r.value)
	}
	e.exec(e.blocks[2])
	r := e.awaitTopic("{name}.orders", 2)[1]
	// Times, places and the release differ.
	varying := regexp.MustCompile(`("(?:ts_.s|pos|file|version)":)("[^"]*"|\d+)`)
	got, want := varying.ReplaceAllString(string(r.value), "$1"), varying.ReplaceAllString(gjson.Get(e.blocks[3], "@ugly").Raw, "$1")
	if string(r.key) != `{"id":42}` || got != want {
		t.Errorf("the record has the key %s and the value\n%s, want\n%s", r.key, got, want)
	}
}

func TestTargetsPageAfterFeedsPage(t *testing.T) {
	e := newExample(t, "feeds.md")
	e.exec(e.blocks[0])
	e.write(e.blocks[1])
	first := e.serve("run")
	e.exec(e.blocks[2])
	e.awaitTopic("{name}.orders", 1)
	e.stop(first)

	e = e.turnTo("targets.md")
	calls := make(chan string, 10)
	crm := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		calls <- r.Method + " " + r.Header.Get("Idempotency-Key") + " " + gjson.GetBytes(body, "after").Raw
	}))
	t.Cleanup(crm.Close)
	e.program.Env = append(e.program.Env, "CRM_URL="+crm.URL)
	e.exec(e.blocks[0] + "INSERT INTO {name}.invoices VALUES (1, 'NEW', 5)")
	e.write(e.blocks[1])
	e.command(0, "check")
	p := e.serve("run")
	e.awaitCopy("{name}.invoices", "{name}_reports.invoices")
	e.exec("UPDATE {name}.invoices SET status = 'PAID'")
	e.awaitCopy("{name}.invoices", "{name}_reports.invoices")
	stacktest.Eventually(t, "two calls", func() bool { return len(calls) >= 2 })
	for _, want := range []string{"NEW", "PAID"} {
		if call := <-calls; !regexp.MustCompile(`^POST ` + e.name + `:invoices:[0-9a-f]{32} {"id":1,"status":"` + want + `","total":"5.00"}$`).MatchString(call) {
			t.Errorf("the service got %s, want the status %s", call, want)
		}
	}
	for _, name := range []string{"invoices", "invoices/copy", "invoices/crm"} {
		e.awaitRoute(p, name, status.RouteRunning, "")
	}
	e.awaitStatusText(0, "is healthy", "target invoices/copy", "target invoices/crm", "backlog ")
}
