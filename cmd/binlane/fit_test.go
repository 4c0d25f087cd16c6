package main

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

// trial is what an application does with a recipe of docs/fit.md, and what must come of that.
type trial struct {
	// rows is SQL for one transfer that is paid, and then one of the same user that is declined.
	rows string
	// sent is a part of the first call's body.
	sent string
	// outcome is a query, and want what it gives in the end.
	outcome, want string
	// play, unless nil, runs the processes and does more between the rows and their outcome.
	play func(r *recipe, insert func())
}

const (
	plainRows    = "INSERT INTO {table} (id, user_id, amount, account_no, status) VALUES (1, 7, 100, '1', 'PREPARATION'), (2, 7, 666, '1', 'PREPARATION')"
	plainOutcome = "SELECT GROUP_CONCAT(status ORDER BY id) FROM {table}"
	onReplica    = "Reading the binlog from a replica"
)

var trials = map[string]trial{
	"A text id, numeric states and result columns": {
		rows: "INSERT INTO {name}.transfer_order (order_no, merchant_no, amount, state) VALUES ('T1', 'M1', 100, 0), ('T2', 'M1', 666, 0)",
		sent: `"transfer_id":"T1"`, want: "2 R-1 1,3 no funds 0",
		outcome: "SELECT GROUP_CONCAT(CONCAT_WS(' ', state, bank_ref, failure, paid_at IS NOT NULL) ORDER BY order_no) FROM {name}.transfer_order",
	},
	"A surrogate key beside a UUID": {
		rows: `INSERT INTO {name}.payees VALUES (1, 'DE02120300000000202051');
			INSERT INTO {name}.payouts (uuid, account_uuid, payee_id, amount, status) VALUES
			('f0e1d2c3-0000-4000-8000-000000000001', 'a', 1, 100, 'RETRY'), ('00e1d2c3-0000-4000-8000-000000000002', 'a', 1, 666, 'READY')`,
		sent: `"iban":"DE02120300000000202051"`, want: "DONE 1,FAILED 1",
		outcome: "SELECT GROUP_CONCAT(CONCAT_WS(' ', status, changed_at IS NOT NULL) ORDER BY row_no) FROM {name}.payouts",
	},
	"A delete flag and a version": {
		rows: `INSERT INTO {name}.withdrawals (user_id, amount, status, due_ms, deleted) VALUES
			(7, 50, 0, NULL, 1), (7, 100, 1, UNIX_TIMESTAMP() * 1000 - 9, 0), (7, 666, 1, UNIX_TIMESTAMP() * 1000, 0), (7, 70, 1, UNIX_TIMESTAMP() * 1000 + 3600000, 0)`,
		sent: `"amount":100`, want: "0 0,10 3,20 3,1 0",
		outcome: "SELECT GROUP_CONCAT(CONCAT_WS(' ', status, version) ORDER BY id) FROM {name}.withdrawals",
	},
	"Monthly partitions": {
		rows: "INSERT INTO {name}.remittances (user_id, amount, status, created_at) VALUES (7, 100, 'PREPARATION', '2027-01-31'), (7, 666, 'PREPARATION', '2027-02-01')",
		sent: `"transfer_id":"1"`, want: "DONE,FAILED",
		outcome: "SELECT GROUP_CONCAT(status ORDER BY id) FROM {name}.remittances",
	},
	"A composite key": {
		rows: `SET @seoul = UTC_TIMESTAMP() + INTERVAL 9 HOUR; INSERT INTO {name}.orders VALUES
			('20270102', 17, 'C1', 100, '00', DATE_FORMAT(@seoul, '%Y%m%d%H%i%s')), ('20270103', 17, 'C1', 666, '00', DATE_FORMAT(@seoul, '%Y%m%d%H%i%s')),
			('20270103', 18, 'C1', 70, '00', DATE_FORMAT(@seoul + INTERVAL 1 HOUR, '%Y%m%d%H%i%s'))`,
		sent: `"transfer_id":"20270102/17"`, want: "30,90,00",
		outcome: "SELECT GROUP_CONCAT(stat_cd ORDER BY trade_date, seq) FROM {name}.orders",
	},
	"A service that finishes later": {rows: plainRows, outcome: plainOutcome, want: "DONE,FAILED"},
	"A service that calls the application back": {
		rows: plainRows, outcome: "SELECT GROUP_CONCAT(state ORDER BY seq) FROM {name}_state.entries", want: "succeeded,rejected", play: callBack,
	},
	"A signed form, with an answer in text": {rows: plainRows, sent: "order=1&amount=100", outcome: plainOutcome, want: "DONE,FAILED"},
	"XML behind OAuth2":                     {rows: plainRows, sent: `<pay order="1"><amount>100`, outcome: plainOutcome, want: "DONE,FAILED"},
	"A bank with a nightly window":          {rows: plainRows, outcome: plainOutcome, want: "DONE,FAILED", play: awaitOpening},
	onReplica:                               {rows: plainRows, outcome: plainOutcome, want: "DONE,FAILED", play: relayFromReplica},
}

func callBack(r *recipe, insert func()) {
	r.serve("run")
	insert()
	r.awaitEntries("1", "accepted")
	r.move("1", "DONE")
	r.awaitEntries("2", "accepted")
	r.move("2", "FAILED")
}

// awaitOpening moves the window to now, and then away again.
func awaitOpening(r *recipe, insert func()) {
	inSeoul := func(from, until time.Duration) *strings.Replacer {
		now := time.Now().UTC().Add(9 * time.Hour)
		return strings.NewReplacer("23:50", now.Add(from).Format("15:04"), "00:30", now.Add(until).Format("15:04"))
	}
	r.writeConfig(inSeoul(-time.Hour, time.Hour).Replace(r.file))
	p := r.serve("run")
	insert()
	r.awaitEntries("2", "waiting")
	r.stop(p)
	if calls := r.service.calls(); len(calls) > 0 {
		r.t.Errorf("%d calls were made in the window", len(calls))
	}
	r.writeConfig(inSeoul(time.Hour, 2*time.Hour).Replace(r.file))
	r.serve("run")
}

func relayFromReplica(r *recipe, insert func()) {
	r.pair.OnReplica("SET GLOBAL super_read_only = ON")
	r.pair.Await()
	onPrimary := r.program.Env
	r.program.Env = append(slices.Clone(onPrimary), "MYSQL_DSN="+strings.Replace(r.dsn(), r.mysql.Addr(), r.pair.Replica.Addr(), 1))
	r.serve("relay")
	r.program.Env = onPrimary
	r.serve("consume")
	insert()
	r.awaitStatus("2", "FAILED")

	// Only a move after a rejection starts it again, which takes the order of the two servers' logs.
	r.exec("UPDATE {table} SET status = 'PREPARATION', amount = 200 WHERE id = 2")
	r.awaitEntries("2", "rejected,succeeded")
	r.awaitStatus("2", "DONE")
	r.awaitStatusText(0)
	r.move("2", "FAILED")
	r.extraCalls = 1
}

// recipe is a scene with a recipe's tables and configuration.
type recipe struct {
	*scene
	service *recipeService
	file    string
	pair    *stacktest.Pair
	// extraCalls are those beyond the two of every trial.
	extraCalls int
}

var fenced = regexp.MustCompile("(?s)```(\\w+)\n(.*?)```")

func blocksOf(text string) map[string]string {
	blocks := map[string]string{}
	for _, block := range fenced.FindAllStringSubmatch(text, -1) {
		blocks[block[1]] = block[2]
	}
	return blocks
}

// layOver puts the keys of one mapping into another.
func layOver(base, over *yaml.Node) {
	for pair := range slices.Chunk(over.Content, 2) {
		i := 0
		for i < len(base.Content) && base.Content[i].Value != pair[0].Value {
			i += 2
		}
		switch {
		case i == len(base.Content):
			base.Content = append(base.Content, pair...)
		case pair[1].Kind == yaml.MappingNode:
			layOver(base.Content[i+1], pair[1])
		default:
			base.Content[i+1] = pair[1]
		}
	}
}

func newRecipe(t *testing.T, title, base string, blocks map[string]string) *recipe {
	r, given := &recipe{service: startRecipeService(t)}, setting{}
	if title == onReplica {
		r.pair = stacktest.OwnPair(t, "8.4")
		given.mysql = r.pair.Primary
	}
	r.scene = newRouteScene(t, given)
	r.program.Env = append(r.program.Env, "BANK="+r.service.URL, "SIGNING_KEY="+signingKey, "PRIMARY_DSN="+r.dsn())
	must(t, os.WriteFile(filepath.Join(filepath.Dir(r.program.Config), "client-secret"), []byte(clientSecret+"\n"), 0o600))
	ours := strings.NewReplacer("bank.", r.name+".")
	if tables := blocks["sql"]; tables != "" {
		r.exec(ours.Replace(tables))
	}
	file := &yaml.Node{Kind: yaml.MappingNode}
	for _, layer := range []string{base, blocks["yaml"], r.sql("{name: {name}, state: {schema: {name}_state}, kafka: {session_timeout: 2s}}")} {
		var document yaml.Node
		must(t, yaml.Unmarshal([]byte(ours.Replace(layer)), &document))
		layOver(file, document.Content[0])
	}
	text, err := yaml.Marshal(file)
	must(t, err)
	r.file = string(text)
	r.writeConfig(r.file)
	return r
}

func TestEachRecipeOfTheGuidePaysAndWritesBack(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/fit.md")
	must(t, err)
	sections := strings.Split(string(page), "\n### ")
	untried := maps.Clone(trials)
	for _, section := range sections[1:] {
		title, _, _ := strings.Cut(section, "\n")
		trial, found := untried[title]
		if !found {
			t.Fatalf("the recipe %q has no trial", title)
		}
		delete(untried, title)
		t.Run(title, func(t *testing.T) {
			t.Parallel()
			r := newRecipe(t, title, blocksOf(sections[0])["yaml"], blocksOf(section))
			r.command(0, "check")
			insert := func() { r.exec(trial.rows) }
			if trial.play != nil {
				trial.play(r, insert)
			} else {
				r.serve("run")
				insert()
			}
			r.awaitQuery(trial.outcome, trial.want)
			if calls := r.service.calls(); len(calls) != 2+r.extraCalls || !strings.Contains(calls[0], trial.sent) {
				t.Errorf("the calls are %q, and the first should hold %s", calls, trial.sent)
			}
		})
	}
	for title := range untried {
		t.Errorf("the page has no recipe %q", title)
	}
}
