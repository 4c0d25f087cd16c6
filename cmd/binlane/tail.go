package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/app"
	"github.com/binlane/binlane/transfer"
)

func (c *cli) tailCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tail",
		Short: "Print records as JSON lines, and write nothing anywhere",
		Long:  "Print records as JSON lines, and write nothing anywhere.\n" + app.PositionForms,
		Args:  cobra.NoArgs,
	}
	f := newRangeFlags(cmd, "print")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return c.read(func(pipeline *app.Reader) error {
			if within := f.within(); within.Route != "" {
				return pipeline.TailRoute(cmd.Context(), within, messagePrinter(os.Stdout, pipeline.IsFeed(within.Route)))
			}
			var line []byte
			return pipeline.Tail(cmd.Context(), f.Range, f.user, func(record *transfer.Record) error {
				line = append(record.AppendJSON(line[:0]), '\n')
				_, err := os.Stdout.Write(line)
				return err
			})
		})
	}
	cmd.Flags().StringVar(&f.From, "from", "now", "the `position` to start at")
	cmd.Flags().StringVar(&f.To, "to", "", "the `position` to stop at (default: follow until interrupted)")
	cmd.Flags().Bool("json", true, "print JSON lines, as tail always does")
	return cmd
}
