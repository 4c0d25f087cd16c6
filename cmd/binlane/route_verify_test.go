package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/sidecar"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

// copied is a scene whose feeds each have the name of their table in {name}, and a copy of that name in {name}_reports.
type copied struct {
	*scene
	// far is the copies' server.
	far   *sql.DB
	feeds string
}

func newCopied(t *testing.T, from, to *stack.MySQL) *copied {
	c := &copied{scene: newRouteScene(t, setting{mysql: from})}
	c.far = c.db
	if to != from {
		c.far = stacktest.Open(t, to)
		c.tamper("CREATE SCHEMA {name}_reports; CREATE USER {name} IDENTIFIED BY '" + password + "'; GRANT ALL ON {name}_reports.* TO {name}")
		c.program.Env = append(c.program.Env, fmt.Sprintf("REPORTS_DSN=%s:%s@tcp(%s)/", c.name, password, to.Addr()))
	}
	return c
}

// add makes both tables. keys are more of the feed's, each after a comma.
func (c *copied) add(table, source, replica, keys string) {
	c.exec("CREATE TABLE {name}." + table + " " + source)
	c.tamper("CREATE TABLE {name}_reports." + table + " " + replica)
	c.feeds += fmt.Sprintf(`  - {name: %s, table: {name}.%[1]s, topic: {name}.%[1]s, targets: [{name: copy, mysql: {dsn: "${REPORTS_DSN}", table: {name}_reports.%[1]s}}]%s}`+"\n", table, keys)
	c.onlyRoutes("feeds:\n" + c.feeds)
}

func (c *copied) tamper(statements string) {
	c.t.Helper()
	stacktest.Exec(c.t, c.far, c.sql(statements))
}

// verify returns what was found, as in "missing 3; changed 4 in note".
func (c *copied) verify(exit int, args ...string) string {
	c.t.Helper()
	return c.findings(c.command(exit, append([]string{"route", "verify", "--json"}, args...)...), exit)
}

func (c *copied) findings(p *sidecar.Process, exit int) string {
	c.t.Helper()
	var result verifyResult
	must(c.t, json.Unmarshal([]byte(p.Output()), &result))
	if result.Equal != (exit == 0) || strings.Contains(p.Output(), account) {
		c.t.Errorf("with the exit status %d, the result is %s", exit, p.Output())
	}
	var found []string
	for _, one := range result.Copies {
		for _, d := range one.Differences {
			found = append(found, strings.TrimSuffix(fmt.Sprint(d.Kind, " ", strings.Join(d.Key, "/"), " in ", strings.Join(d.Columns, ",")), " in "))
		}
		if one.Undecided > 0 {
			found = append(found, fmt.Sprint("undecided ", one.Undecided))
		}
	}
	slices.Sort(found)
	return strings.Join(found, "; ")
}

func (c *copied) want(want string, exit int, args ...string) {
	c.t.Helper()
	sorted := strings.Join(slices.Sorted(strings.SplitSeq(want, "; ")), "; ")
	if diff := cmp.Diff(sorted, c.verify(exit, args...)); diff != "" {
		c.t.Errorf("verify %s (-want +got):\n%s", args, diff)
	}
}

func TestVerifyFindsAndMendsEachKindOfDifference(t *testing.T) {
	t.Parallel()
	for _, versions := range [][2]string{{"8.4", "8.4"}, {"5.7", "8.4"}, {"8.4", stack.MariaDB}, {stack.MariaDB, "8.4"}} {
		t.Run(versions[0]+" to "+versions[1], func(t *testing.T) {
			t.Parallel()
			c := newCopied(t, stacktest.SharedMySQL(t, versions[0], false), stacktest.SharedMySQL(t, versions[1], false))
			const plain = `(id INT PRIMARY KEY, a VARCHAR(40), b VARCHAR(9), note TEXT, data BLOB, f FLOAT, d DOUBLE, amount DECIMAL(9,2),
				at TIMESTAMP(3) NULL, state ENUM('x', 'y'), bits BIT(9)) CHARSET utf8mb4 COLLATE utf8mb4_general_ci`
			// The servers make the checksums of the first table, and binlane those of the second.
			c.add("plain", plain, plain, "")
			c.add("shaped", `(code VARCHAR(9), n INT, doc JSON, total DECIMAL(9,2), at TIMESTAMP NULL, name VARCHAR(9) CHARSET latin1, hidden INT, PRIMARY KEY (code, n))
				CHARSET utf8mb4 COLLATE utf8mb4_general_ci`,
				`(own INT DEFAULT 1, n BIGINT, code VARCHAR(20), doc JSON, amount DECIMAL(12,4), at DATETIME(6), name TEXT, PRIMARY KEY (n, code)) CHARSET utf8mb4 COLLATE utf8mb4_general_ci`,
				", columns: [code, n, doc, total, at, name], rename: {total: amount}")
			for id := 1; id <= 20; id++ {
				c.exec(`INSERT INTO {name}.plain VALUES (?, ?, '', 'text', '', 1.0000001, 0.1e0 + 0.2e0, 5, '2026-03-01 09:00:00.5', 'x', 5)`, id, account)
				c.exec(`INSERT INTO {name}.shaped VALUES ('a', ?, JSON_OBJECT('n', 1.5, 'on', DATE'2026-03-01', 'big', 9007199254740993), 5, '2026-03-01 09:00:00', 'é', 7)`, id)
			}
			c.exec(`UPDATE {name}.shaped SET doc = 'null' WHERE n = 3; UPDATE {name}.shaped SET doc = '{ "b": [1e2, 1.50, 3000000000],  "a": "\\u00e9"}' WHERE n = 20`)
			c.serve("run")
			c.want("", 0, "plain")
			c.want("", 0, "shaped/copy")

			for id, set := range []string{
				"b = NULL", "note = 'TEXT'", "note = 'text '", "data = NULL", "f = 1.0000002", "d = 0.3", "amount = 5.01",
				"at = at + INTERVAL 1000 MICROSECOND", "state = 'y'", "bits = 4", "b = RIGHT(a, 1), a = LEFT(a, LENGTH(a) - 1)", "id = 21",
			} {
				c.tamper(fmt.Sprint("UPDATE {name}_reports.plain SET ", set, " WHERE id = ", id+1))
			}
			wantPlain := "changed 1 in b; changed 2 in note; changed 3 in note; changed 4 in data; changed 5 in f; changed 6 in d; changed 7 in amount; " +
				"changed 8 in at; changed 9 in state; changed 10 in bits; changed 11 in a,b; missing 12; extra 21"
			changes := []string{
				"code = 'A'", "doc = JSON_SET(doc, '$.big', 9007199254740992)", "doc = NULL", "amount = 5.0001", "at = at + INTERVAL 9 HOUR", "name = 'e'", "own = 2",
			}
			wantShaped := "missing a/1; extra A/1; changed a/2 in doc; changed a/3 in doc; changed a/4 in amount; changed a/5 in at; changed a/6 in name"
			if !slices.Contains(versions[:], stack.MariaDB) { // whose documents are text
				// MySQL leaves a row as it is if the new document compares equal, so this takes two steps.
				c.tamper("UPDATE {name}_reports.shaped SET doc = JSON_SET(doc, '$.n', 2) WHERE n = 8")
				changes = append(changes, "doc = JSON_SET(doc, '$.n', 1.5e0)", "doc = JSON_SET(doc, '$.on', '2026-03-01')")
				wantShaped += "; changed a/8 in doc; changed a/9 in doc"
			}
			for n, set := range changes {
				c.tamper(fmt.Sprint("UPDATE {name}_reports.shaped SET ", set, " WHERE n = ", n+1))
			}
			for name, want := range map[string]string{"plain": wantPlain, "shaped": wantShaped} {
				c.want(want, exitDiffers, name)
				c.want(want, 0, name, "--mend")
				c.want("", 0, name)
			}
			var mended string
			must(t, c.far.QueryRow(c.sql("SELECT GROUP_CONCAT(code, name, own ORDER BY n) FROM {name}_reports.shaped WHERE n IN (1, 6, 7)")).Scan(&mended))
			if mended != "aé1,aé1,aé2" {
				t.Errorf("the copy has %s", mended)
			}
		})
	}
}

const orderColumns = "(id INT PRIMARY KEY, n INT NOT NULL)"

// newCopiedOrders has so many rows, with their ids from 1 on, in the table orders and in its running copy.
func newCopiedOrders(t *testing.T, rows int) (*copied, *sidecar.Process) {
	t.Parallel()
	c := newCopied(t, stacktest.MySQL(t), stacktest.MySQL(t))
	c.add("orders", orderColumns, orderColumns, "")
	c.exec("INSERT INTO {name}.orders WITH RECURSIVE ids AS (SELECT 1 AS id UNION ALL SELECT id + 1 FROM ids WHERE id < ?) SELECT id, 0 FROM ids", rows)
	p := c.serve("run")
	c.want("", 0, "orders")
	return c, p
}

func TestVerifyTellsDamageFromLagWhileWritersRun(t *testing.T) {
	c, _ := newCopiedOrders(t, 500)
	ctx, stop := context.WithCancel(t.Context())
	var writers sync.WaitGroup
	defer writers.Wait()
	defer stop()
	writers.Go(func() {
		random := rand.New(rand.NewPCG(1, 2))
		for ctx.Err() == nil {
			// Row 1 never stands still, and rows up to 99 come and go.
			_, err := c.db.Exec(fmt.Sprintf(c.sql("UPDATE {name}.orders SET n = n + 1 WHERE id IN (1, %d); DELETE FROM {name}.orders WHERE id = %d; "+
				"INSERT IGNORE INTO {name}.orders VALUES (%d, 0); DO SLEEP(0.002)"), 2+random.IntN(98), 2+random.IntN(98), 2+random.IntN(98)))
			if err != nil {
				t.Error(err)
				return
			}
		}
	})
	for range 3 {
		c.want("", 0, "orders")
	}
	c.tamper("UPDATE {name}_reports.orders SET n = 9 WHERE id = 100; UPDATE {name}_reports.orders SET id = 501 WHERE id = 500")
	const damage = "changed 100 in n; missing 500; extra 501"
	c.want(damage, exitDiffers, "orders")
	c.want(damage, 0, "orders", "--mend")
	stop()
	writers.Wait()
	c.awaitCopy("{name}.orders", "{name}_reports.orders")
}

func TestVerifyCallsACopyThatIsBehindNeitherEqualNorDifferent(t *testing.T) {
	c, p := newCopiedOrders(t, 9)
	c.stop(p)
	// Some changes wait in the topic, and some in the binlog.
	p = c.serve("relay")
	c.exec("UPDATE {name}.orders SET n = 1 WHERE id = 1; DELETE FROM {name}.orders WHERE id = 2")
	c.awaitTopic("{name}.orders", 11)
	c.stop(p)
	c.exec("UPDATE {name}.orders SET id = 10 WHERE id = 3")
	c.want("undecided 4", exitFailed, "orders", "--wait", "0s")

	// An open transaction holds nothing up, since no row is locked.
	c.tamper("UPDATE {name}_reports.orders SET n = 5 WHERE id IN (4, 5)")
	open := c.begin("UPDATE {name}.orders SET n = 7 WHERE id = 5")
	wantWords(t, c.command(exitDiffers, "route", "verify", "orders", "--wait", "0s", "--limit", "1", "--mend").Output(),
		"orders/copy differs from its source: 8 rows, 0 missing, 0 extra, 2 changed, 4 with changes on their way", "changed  id=4  in n", "and 1 more", "mended 1 of 2", "still open")
	must(t, open.Commit())

	waiting := c.watch(c.program.Start("route", "verify", "orders"))
	c.awaitLog(waiting, "on their way")
	c.serve("run")
	c.awaitExit(waiting, 0)
	wantWords(t, waiting.Output(), "orders/copy equals its source: 8 rows")
}

func TestAMendOverwritesNoNewerChange(t *testing.T) {
	c, _ := newCopiedOrders(t, 3)
	c.tamper("UPDATE {name}_reports.orders SET n = 9; INSERT INTO {name}_reports.orders VALUES (4, 9)")
	// The mend has read its rows when it waits here, at the first that it deletes.
	c.tamper("INSERT INTO {name}_reports.orders VALUES (0, 9)")
	owner := c.query("SELECT HEX(owner) FROM {name}_reports.binlane_versions WHERE row_id = X'0131'")
	held := c.begin("INSERT INTO {name}_reports.binlane_versions (owner, row_id, version) VALUES (X'" + owner + "', X'0130', '')")
	mend := c.watch(c.program.Start("route", "verify", "orders", "--mend"))
	c.awaitQuery("SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE USER = '{name}' AND INFO LIKE 'INSERT INTO %binlane_versions%'", "1")
	c.exec("UPDATE {name}.orders SET n = 2 WHERE id = 2; DELETE FROM {name}.orders WHERE id = 3; INSERT INTO {name}.orders VALUES (4, 4)")
	const rows = "SELECT GROUP_CONCAT(id, '=', n ORDER BY id) FROM {name}_reports.orders"
	c.awaitQuery(rows, "0=9,1=9,2=2,4=4")
	must(t, held.Rollback())
	c.awaitExit(mend, 0)
	if got := c.query(rows); got != "1=0,2=2,4=4" {
		t.Errorf("the copy has %s", got)
	}
}

func TestVerifyWaitsForTheSnapshotAfterAnUnloggedChange(t *testing.T) {
	t.Parallel()
	c := newCopied(t, stacktest.MySQL(t), stacktest.MySQL(t))
	c.exec("CREATE TABLE {name}.parents (id INT PRIMARY KEY); INSERT INTO {name}.parents VALUES (1), (2)")
	c.add("children", "(id INT PRIMARY KEY, n INT, FOREIGN KEY (n) REFERENCES {name}.parents (id) ON DELETE CASCADE)", "(id INT PRIMARY KEY, n INT)", ", on_gap: sweep")
	c.add("rounded", "(id INT PRIMARY KEY, n DECIMAL(5,2), seen INT)", "(id INT PRIMARY KEY, n DECIMAL(5,2), seen INT)", ", when_changed: [n]")
	c.exec("INSERT INTO {name}.children VALUES (1, 1), (2, 2); INSERT INTO {name}.rounded VALUES (1, 1.25, 0)")
	wantWords(t, c.command(exitFailed, "route", "verify", "rounded").Log(), "start binlane run")
	wantWords(t, c.command(exitUsage, "route", "verify", "parents").Log(), "children/copy, rounded/copy")
	p := c.serve("run")
	c.want("", 0, "children")
	c.want("", 0, "rounded")
	c.exec("UPDATE {name}.rounded SET seen = 1")
	wantWords(t, c.command(0, "route", "verify", "rounded").Output(), "equals", "when_changed lets them lag: seen")
	c.stop(p)

	c.exec("DELETE FROM {name}.parents WHERE id = 1; ALTER TABLE {name}.rounded MODIFY n DECIMAL(5,1)")
	for _, name := range []string{"children", "rounded"} {
		wantWords(t, c.command(exitFailed, "route", "verify", name, "--wait", "0s").Log(), "a snapshot is due")
	}
}
