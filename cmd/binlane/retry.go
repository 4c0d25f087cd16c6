package main

import (
	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/operator"
)

func (a *app) retryCommand() *cobra.Command {
	return a.decisionCommand("retry ID", "Start a transfer that is held, rejected, deferred or excluded", (*operator.Desk).Retry)
}
