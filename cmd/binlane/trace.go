package main

import "github.com/spf13/cobra"

func (a *app) traceCommand() *cobra.Command {
	return &cobra.Command{Use: "trace", Short: "Print what became of one transfer, and what it waits for"}
}
