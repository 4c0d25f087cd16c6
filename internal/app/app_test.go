package app

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/config"
)

// No test here reaches the servers that these name.
const (
	withServer = `
name: payouts
kafka: {brokers: ["127.0.0.1:9092"]}
source:
  dsn: binlane@tcp(127.0.0.1:3306)/
`
	withTable    = withServer + "  table: bank.transfers\n  fields: [amount]\n  on_gap: sweep\n"
	withExecutor = `
executor:
  url: "http://127.0.0.1:8080/transfers/{id}"
  outcomes: [{status: 200, as: succeeded}, {status: 202, as: accepted}]
  lookup: {url: "http://127.0.0.1:8080/transfers/{key}", outcomes: [{status: 200, as: succeeded}]}
  closed: [{from: "23:50", until: "00:30", time_zone: Asia/Seoul}]
writeback: {claimed: SENDING, succeeded: DONE, rejected: FAILED}
`
	withSchedule = "schedule: {from: BOOKED, due: due_at}\n"
	withFeed     = "feeds: [{name: accounts, table: bank.accounts, topic: accounts, columns: [balance]}]\n"

	// everySetting gives each member of status.Settings a value, but for OnlyRoutes.
	everySetting = withTable + "  columns: {destination: bank_code}\n" + withExecutor + withSchedule
)

func load(t *testing.T, text string) *config.Config {
	t.Helper()
	path := filepath.Join(t.TempDir(), "binlane.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := config.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestEachSettingOfStatusComesFromTheConfiguration(t *testing.T) {
	transfers := reflect.ValueOf((&pipeline{config: load(t, everySetting)}).statusReader(nil).Settings)
	routes := reflect.ValueOf((&pipeline{config: load(t, withServer+withFeed)}).statusReader(nil).Settings)
	for i := range transfers.NumField() {
		if transfers.Field(i).IsZero() && routes.Field(i).IsZero() {
			t.Errorf("status.Settings.%s has no value: set it in statusReader, and give its key in everySetting if it has no default", transfers.Type().Field(i).Name)
		}
	}
}

func TestAProcessRunsWhatItsModeAndTheConfigurationAllow(t *testing.T) {
	for name, c := range map[string]struct {
		text    string
		service Service
		want    roles
		refusal string
	}{
		"all":                     {text: everySetting, want: roles{relay: true, consume: true, schedule: true}},
		"all without a schedule":  {text: withTable + withExecutor, want: roles{relay: true, consume: true}},
		"all of routes":           {text: withServer + withFeed, want: roles{relay: true, consume: true}},
		"relay without executor":  {text: withTable + withSchedule, service: Service{Mode: OnlyRelay}, want: roles{relay: true}},
		"consumer":                {text: everySetting, service: Service{Mode: OnlyConsume}, want: roles{consume: true}},
		"scheduler":               {text: everySetting, service: Service{Mode: OnlySchedule}, want: roles{schedule: true}},
		"all without an executor": {text: withTable, refusal: "has no executor"},
		"no schedule":             {text: withTable, service: Service{Mode: OnlySchedule}, refusal: "has no schedule"},
		"nothing to pause":        {text: withServer + withFeed, service: Service{PausedBy: "ann"}, refusal: "has no source.table"},
		"nothing to consume":      {text: withServer + withFeed, service: Service{Mode: OnlyConsume}, refusal: "nothing to consume"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := c.service.roles(load(t, c.text))
			switch {
			case c.refusal == "" && (err != nil || got != c.want):
				t.Errorf("the roles are %+v, with error %v; want %+v", got, err, c.want)
			case c.refusal != "" && (!errors.As(err, new(UsageError)) || !strings.Contains(err.Error(), c.refusal)):
				t.Errorf("the error is %v, want a UsageError that says %q", err, c.refusal)
			}
		})
	}
}
