package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/app"
	"github.com/binlane/binlane/transfer"
)

func (c *cli) tailCommand() *cobra.Command {
	var within app.Range
	var user string
	cmd := &cobra.Command{
		Use:   "tail",
		Short: "Print records as JSON lines, and write nothing anywhere",
		Long:  "Print records as JSON lines, and write nothing anywhere.\n" + app.PositionForms,
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return c.read(func(pipeline *app.Reader) error {
				var line []byte
				return pipeline.Tail(cmd.Context(), within, user, func(record *transfer.Record) error {
					line = append(record.AppendJSON(line[:0]), '\n')
					_, err := os.Stdout.Write(line)
					return err
				})
			})
		},
	}
	cmd.Flags().StringVar(&within.From, "from", "now", "the `position` to start at")
	cmd.Flags().StringVar(&within.To, "to", "", "the `position` to stop at (default: follow until interrupted)")
	cmd.Flags().StringVar(&user, "user", "", "print only the records with this user `id`")
	cmd.Flags().Bool("json", true, "print JSON lines, as tail always does")
	return cmd
}
