package main

import "github.com/spf13/cobra"

func (a *app) runCommand() *cobra.Command {
	return a.callingCommand("run", "Run the relay, the consumer and, if configured, the scheduler and the other routes", func(p *pipeline) roles {
		return roles{relay: true, consume: true, schedule: p.config.Schedule != nil}
	})
}
