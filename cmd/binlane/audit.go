package main

import "github.com/spf13/cobra"

func (a *app) auditCommand() *cobra.Command {
	return &cobra.Command{Use: "audit", Short: "Compare the table with the ledger"}
}
