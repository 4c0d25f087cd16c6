// Package compose_test holds the Compose files to each other, without a Docker engine.
package compose_test

import (
	"database/sql"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/binlane/binlane/internal/config"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

type service struct {
	Environment map[string]string
	Ports       []string
	StopGrace   time.Duration `yaml:"stop_grace_period"`
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readServices(t *testing.T) map[string]service {
	t.Helper()
	text, err := os.ReadFile("../../docker-compose.yml")
	must(t, err)
	var file struct{ Services map[string]service }
	must(t, yaml.Unmarshal(text, &file))
	return file.Services
}

// loadConfig loads binlane.yaml with the variables that Compose gives the container.
func loadConfig(t *testing.T) *config.Config {
	t.Helper()
	values := map[string]string{"MYSQL_PASSWORD": "p@ss/word#1", "ADMIN_TOKEN": "t0ken", "EXECUTOR_URL": "http://127.0.0.1:8080/transfers/{id}/execute"}
	for name := range readServices(t)["binlane"].Environment {
		t.Setenv(name, values[name])
	}
	c, err := config.Load("binlane.yaml")
	must(t, err)
	if c.Source.DSN.Passwd != values["MYSQL_PASSWORD"] || c.Executor.HTTP.URL != values["EXECUTOR_URL"] {
		t.Fatalf("the password is %q and the URL %q, want those of %v", c.Source.DSN.Passwd, c.Executor.HTTP.URL, values)
	}
	return c
}

func TestPortsArePublishedOnLoopbackOnly(t *testing.T) {
	services := readServices(t)
	for _, name := range []string{"mysql", "kafka", "binlane"} {
		ports := services[name].Ports
		if len(ports) == 0 || slices.ContainsFunc(ports, func(port string) bool { return !strings.HasPrefix(port, "127.0.0.1:") }) {
			t.Errorf("%s publishes %q", name, ports)
		}
	}
}

func TestConfigurationFitsTheServices(t *testing.T) {
	c, services := loadConfig(t), readServices(t)
	mysql, kafka, binlane := services["mysql"], services["kafka"], services["binlane"]

	if dsn := c.Source.DSN; dsn.Addr != "mysql:3306" || dsn.User != mysql.Environment["MYSQL_USER"] {
		t.Errorf("binlane connects to %s as %s", dsn.Addr, dsn.User)
	}
	if ours, theirs := binlane.Environment["MYSQL_PASSWORD"], mysql.Environment["MYSQL_PASSWORD"]; ours != theirs {
		t.Errorf("binlane's password is %s, but MySQL expects %s", ours, theirs)
	}
	if listeners := kafka.Environment["KAFKA_ADVERTISED_LISTENERS"]; !strings.Contains(listeners, "://"+c.Kafka.Brokers[0]) {
		t.Errorf("the broker %s is not among %s", c.Kafka.Brokers[0], listeners)
	}
	if !slices.Contains(binlane.Ports, "127.0.0.1:7070"+c.Admin.Listen) {
		t.Errorf("binlane listens on %s, but publishes %q", c.Admin.Listen, binlane.Ports)
	}
	if c.Admin.Token == "" {
		t.Error("the page does not get ADMIN_TOKEN")
	}
	const slowestStop = 40 * time.Second // beyond the last call
	if binlane.StopGrace <= c.Executor.Timeout+slowestStop {
		t.Errorf("binlane is killed after %v, but a call may take %v", binlane.StopGrace, c.Executor.Timeout)
	}
}

func TestSchemaServesTheConfiguration(t *testing.T) {
	c := loadConfig(t)
	server := stacktest.OwnMySQL(t, stack.MySQLOptions{})
	root := stacktest.Open(t, server)
	schema, err := os.ReadFile("schema.sql")
	must(t, err)
	stacktest.Exec(t, root, fmt.Sprintf("CREATE USER '%s'@'%%' IDENTIFIED BY '%s'", c.Source.DSN.User, c.Source.DSN.Passwd))
	stacktest.Exec(t, root, string(schema))
	stacktest.Exec(t, root, "INSERT INTO bank.transfers (user_id, status, amount, account_no) VALUES (7, ?, 10500, '3333')", c.Schedule.From)

	c.Source.DSN.Addr = server.Addr()
	db, err := sql.Open("mysql", c.Source.DSN.FormatDSN())
	must(t, err)
	defer func() { must(t, db.Close()) }()
	table, columns := c.Source.Schema+"."+c.Source.Table, c.Source.Columns
	stacktest.Exec(t, db, "SHOW BINARY LOG STATUS")
	stacktest.Exec(t, db, "CREATE SCHEMA "+c.State.Schema)
	for _, status := range []string{c.Source.Trigger[0], c.Writeback.Claimed, c.Writeback.Rejected, c.Writeback.Succeeded} {
		stacktest.Exec(t, db, fmt.Sprintf("UPDATE %s SET %s = ? WHERE %s <= NOW(6)", table, columns.Status, c.Schedule.Due), status)
	}

	var row string
	names := strings.Join(append([]string{columns.ID[0], columns.User, columns.Status}, c.Source.Fields...), ", ")
	must(t, db.QueryRowContext(t.Context(), "SELECT CONCAT_WS(' ', "+names+") FROM "+table+" FOR UPDATE").Scan(&row))
	if want := "1 7 DONE 10500.00 3333"; row != want {
		t.Errorf("the row is %q, want %q", row, want)
	}
}
