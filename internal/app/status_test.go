package app

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/config"
	"github.com/binlane/binlane/internal/report/status"
)

func TestTheConfigurationReachesEachSettingOfStatus(t *testing.T) {
	files := map[string]status.Settings{`
name: payouts
source: {dsn: "u@tcp(127.0.0.1:3306)/", table: bank.transfers, fields: [amount], on_gap: sweep}
kafka: {brokers: ["127.0.0.1:9092"]}
executor: {url: "http://127.0.0.1:8080/{id}", max_in_flight: 7, outcomes: [{status: 200, as: succeeded}]}
writeback: {claimed: PROCESSING, succeeded: DONE, rejected: FAILED}
schedule: {from: DELAY, due: execute_at}
audit: {every: 10m}
`: {Name: "payouts", MaxInFlight: 7, Schedules: true, SweepOnGap: true, AuditEvery: 10 * time.Minute}, `
name: changes
source: {dsn: "u@tcp(127.0.0.1:3306)/"}
kafka: {brokers: ["127.0.0.1:9092"]}
feeds: [{name: orders, table: shop.orders, topic: orders}]
`: {Name: "changes", OnlyRoutes: true, AuditEvery: time.Minute}}

	reached := map[string]bool{}
	for text, want := range files {
		path := filepath.Join(t.TempDir(), "binlane.yaml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		c, err := config.Load(path)
		if err != nil {
			t.Fatal(err)
		}
		got := (&pipeline{config: c}).statusReader().Settings
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v, from:%s", got, want, text)
		}
		for field, value := range reflect.ValueOf(got).Fields() {
			reached[field.Name] = reached[field.Name] || !value.IsZero()
		}
	}
	for name, has := range reached {
		if !has {
			t.Errorf("nothing sets status.Settings.%s: set it in statusReader, and its key in a file of this test", name)
		}
	}
}
