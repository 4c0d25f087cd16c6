package pipeline_test

import (
	"context"
	"database/sql"
	"errors"
	"testing"

	"github.com/pressly/goose/v3"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

func TestTheExampleRunsBesideTheProgramsOwnMigrations(t *testing.T) {
	stacktest.ExampleDatabase(t)
	kafka, err := stack.StartInProcessKafka() // the scenes of cmd/binlane run a handler on Apache Kafka
	if err != nil {
		t.Fatal(err)
	}
	defer kafka.Close()
	t.Setenv("KAFKA_BROKER", kafka.Addr())
	t.Setenv("STATE_SCHEMA", stacktest.Schema(t, stacktest.Open(t, stacktest.MySQL(t))))
	t.Setenv("TMPDIR", t.TempDir())

	defer goose.ResetGlobalMigrations()
	goose.AddNamedMigrationContext("20260301_accounts.go", func(context.Context, *sql.Tx) error {
		return errors.New("the program's migration ran on binlane's state")
	}, nil)
	stacktest.Example(t, ExampleRun, "42 DONE REF-7-10500.00\n")
}
