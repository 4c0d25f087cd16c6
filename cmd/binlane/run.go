package main

import "github.com/spf13/cobra"

func (a *app) runCommand() *cobra.Command {
	return a.serviceCommand("run", "Run the relay, the consumer and, if configured, the scheduler", func(p *pipeline) (roles, error) {
		if p.config.Executor == nil {
			return roles{}, errNoExecutor
		}
		return roles{relay: true, consume: true, schedule: p.config.Schedule != nil}, nil
	})
}
