package main

import "github.com/spf13/cobra"

func (a *app) consumeCommand() *cobra.Command {
	return a.callingCommand("consume", "Execute the transfers that a relay publishes", func(*pipeline) roles {
		return roles{consume: true}
	})
}
