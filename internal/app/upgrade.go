package app

import (
	"context"
	"fmt"
	"time"

	"github.com/binlane/binlane/internal/payout/upgrade"
	"github.com/binlane/binlane/internal/platform/state"
)

// upgradeLogEvery is how often the log tells how far an upgrade has come.
const upgradeLogEvery = 5 * time.Second

// upgradeState converts the ledgers of the first release, or waits for the process that does. That has no time limit.
func (p *process) upgradeState(ctx context.Context) error {
	needed, err := state.NeedsUpgrade(ctx, p.stateDB)
	if !needed {
		return p.explainState(err)
	}
	const migrating = "migrating the state"
	p.health.Pending(processCheck, migrating+", or waiting for the process that does")
	p.log.Info().Msg("the state is an earlier release's, and has to be migrated")
	var loggedAt time.Time
	err = upgrade.Run(ctx, p.stateDB, func(at upgrade.Progress) {
		p.health.Report(mysqlCheck, nil) // an outage that cut an earlier try short is over
		p.health.Pending(processCheck, fmt.Sprintf("%s: %d of %d entries", migrating, at.Done, at.Total))
		if time.Since(loggedAt) >= upgradeLogEvery {
			loggedAt = time.Now()
			p.log.Info().Uint64("done", at.Done).Uint64("entries", at.Total).Msg(migrating)
		}
	})
	if err != nil {
		return p.explainState(err)
	}
	p.health.Pending(processCheck, "starting")
	p.log.Info().Msg("migrated the state")
	return nil
}
