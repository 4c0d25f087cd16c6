package diagnosis

import (
	"slices"
	"strconv"
	"strings"

	"github.com/binlane/binlane/internal/platform/health"
)

// The checks of a health board that say why a role's loop is stuck. Each is listed in roles.
const (
	CheckRelay       health.Name = "relay"
	CheckDelivery    health.Name = "delivery"
	CheckUsers       health.Name = "users"
	CheckRepartition health.Name = "repartition"
	CheckRewind      health.Name = "rewind"

	CheckConsumer health.Name = "consumer"
	CheckIntake   health.Name = "intake"
	CheckWitness  health.Name = "witness"
	CheckProgress health.Name = "progress"
	CheckLanes    health.Name = "lanes"
	CheckExecutor health.Name = "executor"

	CheckScheduler health.Name = "scheduler"
	CheckDueRows   health.Name = "due rows"
)

// CheckWindows warns of a window whose destination may be misspelled.
const CheckWindows health.Name = "windows"

const intakePrefix = CheckIntake + " "

// CheckIntakeOf names the check of one partition's intake.
func CheckIntakeOf(partition int) health.Name {
	return intakePrefix + health.Name(strconv.Itoa(partition))
}

// The checks of a health board that only repeat what the state says. Each is listed in RepeatsState.
const (
	CheckGap                 health.Name = "gap"
	CheckLedger              health.Name = "ledger"
	CheckPaused              health.Name = "paused"
	CheckBreaker             health.Name = "breaker"
	CheckProbes              health.Name = "probes"
	CheckHeld                health.Name = "held"
	CheckPausedDestinations  health.Name = "paused destinations"
	CheckFailingDestinations health.Name = "failing destinations"
	CheckSilentDestinations  health.Name = "silent destinations"
	CheckAudit               health.Name = "audit"
)

// RepeatsState reports whether a report finds the same in the state, and so does not need a process to tell it.
func RepeatsState(check health.Name) bool {
	return slices.Contains([]health.Name{
		CheckGap, CheckLedger, CheckPaused, CheckBreaker, CheckProbes, CheckHeld,
		CheckPausedDestinations, CheckFailingDestinations, CheckSilentDestinations, CheckAudit,
	}, check)
}

// Role is a loop that a process runs.
type Role string

// The roles.
const (
	RoleRelay     Role = "relay"
	RoleConsumer  Role = "consumer"
	RoleScheduler Role = "scheduler"
)

// Roles lists them all.
var Roles = []Role{RoleRelay, RoleConsumer, RoleScheduler}

var roles = map[Role]struct {
	// command runs only this role, and without says what follows if no process has it.
	command, without string
	checks           []health.Name
}{
	RoleRelay:     {"relay", "no move is published", []health.Name{CheckRelay, CheckDelivery, CheckUsers, CheckRepartition, CheckRewind}},
	RoleConsumer:  {"consume", "no transfer is sent", []health.Name{CheckConsumer, CheckIntake, CheckWitness, CheckLanes, CheckExecutor, CheckProgress}},
	RoleScheduler: {"schedule", "no booked transfer falls due", []health.Name{CheckScheduler, CheckDueRows}},
}

// Owns reports whether the check says why this role's loop is stuck.
func (r Role) Owns(check health.Name) bool {
	if strings.HasPrefix(string(check), string(intakePrefix)) {
		check = CheckIntake
	}
	return slices.Contains(roles[r].checks, check)
}
