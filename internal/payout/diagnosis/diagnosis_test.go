package diagnosis_test

import (
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/platform/health"
	"github.com/binlane/binlane/position"
)

func gap(cause string, sweepOnGap bool) *diagnosis.Condition {
	return diagnosis.Gap(position.Position{}, &position.Gap{Cause: cause}, sweepOnGap)
}

// The web page offers a fix for copying if it begins with "binlane ".
func TestAFixIsOneCommandOrASentence(t *testing.T) {
	for command, c := range map[string]*diagnosis.Condition{
		"binlane resume":                         diagnosis.Paused(gate.Whole),
		"binlane resume --destination 'K B'":     diagnosis.Paused("K B"),
		`binlane resume --destination 'it'\''s'`: diagnosis.Paused("it's"),
		"binlane sweep":                          gap("purged", false),
		"binlane repartition 6":                  diagnosis.Repartition(3, 6),
		"binlane list --state in_doubt,held":     diagnosis.Held(1, 10),
	} {
		if c.Fix() != command || !strings.HasSuffix(c.Error(), ", run "+command) {
			t.Errorf("the fix is %q and the error %q, want %s", c.Fix(), c, command)
		}
	}
	for words, c := range map[string]*diagnosis.Condition{
		"run binlane resume --destination KB": diagnosis.Probing("KB"),
		"run binlane list --state in_doubt":   diagnosis.ProbesInDoubt(gate.Whole),
		"run binlane recover --since 24h":     diagnosis.LedgerStopped(),
		"run binlane consume":                 diagnosis.NotRunning(diagnosis.RoleConsumer),
		"correct executor.url":                diagnosis.Unreachable(),
		"by itself":                           gap("purged", true),
		"exclude each row":                    gap("ids", true),
	} {
		if strings.HasPrefix(c.Fix(), "binlane ") || !strings.Contains(c.Fix(), words) {
			t.Errorf("the fix is %q, want a sentence with %q", c.Fix(), words)
		}
	}
}

func TestEachPartitionsIntakeIsTheConsumers(t *testing.T) {
	for check, want := range map[health.Name]diagnosis.Role{
		diagnosis.CheckIntakeOf(12): diagnosis.RoleConsumer,
		diagnosis.CheckDueRows:      diagnosis.RoleScheduler,
		diagnosis.CheckDelivery:     diagnosis.RoleRelay,
		"route relay":               "",
	} {
		for _, role := range diagnosis.Roles {
			if got := role.Owns(check); got != (role == want) {
				t.Errorf("the %s owns %q: %t", role, check, got)
			}
		}
	}
}
