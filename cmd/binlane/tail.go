package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/payout/relay"
	"github.com/binlane/binlane/transfer"
)

func (a *app) tailCommand() *cobra.Command {
	var from, to, user string
	cmd := &cobra.Command{
		Use:   "tail",
		Short: "Print records as JSON lines, and write nothing anywhere",
		Long:  "Print records as JSON lines, and write nothing anywhere.\n" + positionForms,
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			return a.withPipeline(ctx, []step{(*pipeline).openTable, (*pipeline).checkBinlog}, func(p *pipeline) error {
				s, err := p.span(ctx, from, to)
				if err != nil {
					return err
				}
				var line []byte
				err = p.binlog.ReadThrough(ctx, relay.Reading{
					From: s.from, Until: s.to, UntilTime: s.toTime, Kind: transfer.KindBinlog, User: user,
					Emit: func(record *transfer.Record) error {
						line = append(record.AppendJSON(line[:0]), '\n')
						_, err := os.Stdout.Write(line)
						return err
					},
				})
				if _, atGap := errors.AsType[*cdc.Gap](err); atGap {
					return fmt.Errorf("%w; run binlane tail --from with a later position", err)
				}
				if to == "" && errors.Is(err, context.Canceled) {
					return nil // a signal is the only way to end it
				}
				return err
			})
		},
	}
	cmd.Flags().StringVar(&from, "from", "now", "the `position` to start at")
	cmd.Flags().StringVar(&to, "to", "", "the `position` to stop at (default: follow until interrupted)")
	cmd.Flags().StringVar(&user, "user", "", "print only the records with this user `id`")
	cmd.Flags().Bool("json", true, "print JSON lines, as tail always does")
	return cmd
}
