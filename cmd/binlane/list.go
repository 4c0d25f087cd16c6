package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/attempt"
	"github.com/binlane/binlane/transfer"
)

const mostListed = 100_000

var states = []transfer.State{
	transfer.StateWaiting, transfer.StateSending, transfer.StateInDoubt, transfer.StateHeld, transfer.StateSucceeded,
	transfer.StateRejected, transfer.StateDeferred, transfer.StateSkipped, transfer.StateExcluded,
}

type entryResult struct {
	Entry       uint64         `json:"entry"`
	TransferID  string         `json:"transfer_id"`
	UserID      string         `json:"user_id"`
	Destination string         `json:"destination,omitempty"`
	State       transfer.State `json:"state"`
	// Key is the latest call's Idempotency-Key.
	Key string `json:"key,omitempty"`
	// Call is its number among the transfer's calls.
	Call   int    `json:"call,omitempty"`
	Reason string `json:"reason,omitempty"`
}

func describeEntry(rules *attempt.Rules, e *attempt.Entry) entryResult {
	described := entryResult{Entry: e.Seq, TransferID: e.Transfer, UserID: e.RowUser(), Destination: e.Destination, State: e.State, Call: e.Call, Reason: e.Reason}
	if e.Attempt > 0 {
		described.Key = rules.Key(e.Transfer, e.Attempt)
	}
	return described
}

type listResult []entryResult

func (r listResult) lines() []string {
	orDash := func(text string) string {
		if text == "" {
			return "-"
		}
		return printable(text)
	}
	anyDestination := slices.ContainsFunc(r, func(e entryResult) bool { return e.Destination != "" })
	destination := func(cell string) string {
		if anyDestination {
			return cell + "\t"
		}
		return ""
	}
	lines := []string{"ENTRY\tTRANSFER\tUSER\t" + destination("DESTINATION") + "STATE\tKEY\tCALL\tREASON"}
	for _, e := range r {
		lines = append(lines, fmt.Sprintf("%d\t%s\t%s\t%s%s\t%s\t%d\t%s",
			e.Entry, printable(e.TransferID), printable(e.UserID), destination(orDash(e.Destination)), e.State, orDash(e.Key), e.Call, e.Reason))
	}
	return lines
}

func (a *app) listCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "Print the ledger's entries, oldest first", Args: cobra.NoArgs}
	out := newPrinter(cmd)
	flags := newFilterFlags(cmd, states)
	cmd.Flags().Var((*oneValue)(&flags.typed.Transfer), "transfer", "only the entries with this transfer `id`")
	limit := cmd.Flags().Int("limit", 100, fmt.Sprintf("print at most this `number`, up to %d", mostListed))
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *limit < 1 || *limit > mostListed {
			return usagef("--limit is %d: use 1 to %d", *limit, mostListed)
		}
		return a.withPipeline(cmd.Context(), ledgerSteps, func(p *pipeline) error {
			filter, err := flags.filter(p)
			if err != nil {
				return err
			}
			entries, err := p.desk().List(cmd.Context(), filter, *limit+1)
			if err != nil {
				return err
			}
			if len(entries) > *limit {
				entries = entries[:*limit]
				p.log.Warn().Msg("there are more entries: raise --limit, or choose with --state or --user")
			}
			rules, list := p.rules(), make(listResult, len(entries))
			for i, e := range entries {
				list[i] = describeEntry(&rules, e)
			}
			return out.print(list)
		})
	}
	return cmd
}
