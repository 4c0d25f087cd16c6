package main

import "github.com/spf13/cobra"

func (a *app) consumeCommand() *cobra.Command {
	return a.serviceCommand("consume", "Execute the transfers that a relay publishes", func(p *pipeline) (roles, error) {
		if p.config.Executor == nil {
			return roles{}, errNoExecutor
		}
		return roles{consume: true}, nil
	})
}
