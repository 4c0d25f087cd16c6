package main

import (
	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/operator"
)

func (a *app) excludeCommand() *cobra.Command {
	return a.decisionCommand("exclude ID", "Keep a transfer from being sent until it is retried", (*operator.Desk).Exclude)
}
