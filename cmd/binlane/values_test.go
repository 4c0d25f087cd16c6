package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
)

// valuesScene has a table of payees, and a bank whose reference is the account that it was given.
// It refuses the account CLOSED, and finishes a call for the account SLOW later.
func valuesScene(t *testing.T, writeback string) (s *scene, bodies *sync.Map) {
	bodies = new(sync.Map)
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies.Store(r.URL.Path, string(body))
		switch payee := gjson.GetBytes(body, "fields.payee").String(); {
		case r.Method == http.MethodGet:
			_, _ = io.WriteString(w, `{"result":"paid"}`)
		case payee == "CLOSED":
			_, _ = fmt.Fprintf(w, `{"result":"rejected","message":"=1+1'); -- %s"}`, account)
		case payee == "SLOW":
			w.WriteHeader(http.StatusAccepted)
			_, _ = io.WriteString(w, `{"ref":"JOB","job":"J6"}`)
		default:
			_, _ = fmt.Fprintf(w, `{"result":"paid","ref":%q}`, payee)
		}
	}))
	t.Cleanup(service.Close)
	s = newScene(t, setting{sections: []string{withSchedule, strings.TrimSuffix(writeback, "}") + `, set: {always: {touched: "{now}"},
  succeeded: {bank_ref: "{answer.ref}", paid_cents: "{fields.cents}", reason: null}, rejected: {reason: "{answer.message}"}}}`}})
	s.exec(`ALTER TABLE {table} ADD touched DATETIME(3), ADD bank_ref VARCHAR(8) UNIQUE, ADD paid_cents BIGINT, ADD reason VARCHAR(99);
		CREATE TABLE {name}.payees (user_id INT, account VARCHAR(99), KEY (user_id))`)
	config := s.config()
	config.Source = s.sql(`computed: {payee: "(SELECT p.account FROM {name}.payees p WHERE p.user_id = t.user_id)", cents: "CAST(t.amount * 100 AS SIGNED)"}`)
	config.BankURL = service.URL + "/{id}"
	config.Executor = `lookup: {url: "` + service.URL + `/jobs/{answer.job}", outcomes: [{status: 200, as: succeeded}]}`
	s.writeConfig(strings.Replace(config.YAML(), "outcomes: [", "outcomes: [{status: 202, as: accepted}, ", 1))
	return s, bodies
}

func TestACallGetsItsPayeeAndTheRowItsResult(t *testing.T) {
	eachWriteback(t, func(t *testing.T, sections []string) {
		s, bodies := valuesScene(t, sections[0])
		grant := s.sql("GRANT SELECT ON `{name}`.`payees`")
		refused := s.launch("run")
		s.awaitExit(refused, exitFailed)
		wantWords(t, refused.Log(), "source.computed.payee", grant)
		s.exec(`GRANT SELECT ON {name}.payees TO {name};
			INSERT INTO {name}.payees VALUES (1, 'A1'), (2, 'CLOSED'), (4, 'A4'), (4, 'B4'), (5, '` + account + `'), (6, 'SLOW')`)
		s.serve("run")
		held := s.begin("SELECT * FROM {name}.payees WHERE user_id = 1 FOR UPDATE")
		s.exec("INSERT INTO {table} (id, user_id, status, amount, execute_at) SELECT n, n, 'DELAY', 12, NOW() - INTERVAL 1 MINUTE FROM " +
			"(SELECT 1 n UNION SELECT 2 UNION SELECT 3 UNION SELECT 4 UNION SELECT 5 UNION SELECT 6) ids")
		awaitRow := func(id, want string) {
			t.Helper()
			s.awaitQuery("SELECT CONCAT_WS('|', status, bank_ref, paid_cents, reason, touched > NOW() - INTERVAL 1 HOUR) FROM {table} WHERE id = "+id, want)
		}
		awaitRow("1", "DONE|A1|1200|1")
		must(t, held.Rollback())
		awaitRow("2", "FAILED|=1+1'); -- "+account+"|1")
		awaitRow("5", "DONE|1200|1")
		awaitRow("6", "DONE|JOB|1200|1")
		body, _ := bodies.Load("/1")
		wantWords(t, body.(string), `"payee":"A1","cents":"1200"}`)

		s.awaitEntries("3", "held")
		s.awaitEntries("4", "held")
		awaitRow("3", "PREPARATION|1")
		wantWords(t, s.command(0, "trace", "3").Output(), "source.computed.payee is NULL", "binlane retry")
		wantWords(t, s.command(0, "trace", "4").Output(), "source.computed.payee fails", "more than one row")

		s.exec("INSERT INTO {name}.payees VALUES (3, 'A3'); DELETE FROM {name}.payees WHERE account = 'B4'; UPDATE {name}.payees SET account = 'A1' WHERE user_id = 2")
		for _, id := range []string{"2", "3", "4"} {
			s.command(0, "retry", id)
		}
		awaitRow("2", "DONE|1200|1")
		awaitRow("3", "DONE|A3|1200|1")
		awaitRow("4", "DONE|A4|1200|1")
		s.awaitQuery("SELECT COUNT(*) FROM {name}_state.entries WHERE chore <> 'none'", "0")
		wantWords(t, s.command(0, "trace", "5").Output(), "column bank_ref was left out: the value is longer than the column")
		wantWords(t, s.command(0, "trace", "2").Output(), "column bank_ref was left out", "1062")

		// Neither another account nor what binlane wrote is a change of a payment.
		s.exec("UPDATE {name}.payees SET account = 'MOVED'")
		s.command(0, "audit")
		wantWords(t, s.command(0, "export", "--format", "csv", "--columns", "transfer_id,state,payee,bank_ref,REF=answer.ref,reason,answer.job").Output(),
			"1,succeeded,A1,A1,A1,,\n", "2,rejected,CLOSED,,,'=1+1'); -- "+account+",\n", "6,succeeded,SLOW,JOB,JOB,,J6\n")
	})
}
