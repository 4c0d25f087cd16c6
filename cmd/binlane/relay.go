package main

import "github.com/spf13/cobra"

func (a *app) relayCommand() *cobra.Command {
	return a.serviceCommand("relay", "Publish the table's moves, and any outboxes and feeds, to Kafka", func(*pipeline) (roles, error) {
		return roles{relay: true}, nil
	})
}
