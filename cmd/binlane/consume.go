package main

import "github.com/spf13/cobra"

func (a *app) consumeCommand() *cobra.Command {
	return a.callingCommand("consume", "Execute the transfers that a relay publishes, and deliver to any targets", func(*pipeline) roles {
		return roles{consume: true}
	})
}
