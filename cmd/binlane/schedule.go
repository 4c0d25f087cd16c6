package main

import "github.com/spf13/cobra"

func (a *app) scheduleCommand() *cobra.Command {
	return a.serviceCommand("schedule", "Move booked transfers to the trigger status when they fall due", func(p *pipeline) (roles, error) {
		if p.config.Schedule == nil {
			return roles{}, usagef("the configuration has no schedule: add schedule.from and schedule.due")
		}
		return roles{schedule: true}, nil
	})
}
