package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/attempt"
	"github.com/binlane/binlane/internal/ledger"
	"github.com/binlane/binlane/transfer"
)

const mostListed = 100_000

var states = []transfer.State{
	transfer.StateWaiting, transfer.StateSending, transfer.StateInDoubt, transfer.StateHeld, transfer.StateSucceeded,
	transfer.StateRejected, transfer.StateDeferred, transfer.StateSkipped, transfer.StateExcluded,
}

type entryResult struct {
	Entry      uint64         `json:"entry"`
	TransferID string         `json:"transfer_id"`
	UserID     string         `json:"user_id"`
	State      transfer.State `json:"state"`
	// Key is the latest call's Idempotency-Key.
	Key string `json:"key,omitempty"`
	// Call is its number among the transfer's calls.
	Call   int    `json:"call,omitempty"`
	Reason string `json:"reason,omitempty"`
}

func describeEntry(rules *attempt.Rules, e *attempt.Entry) entryResult {
	described := entryResult{Entry: e.Seq, TransferID: e.Transfer, UserID: e.RowUser(), State: e.State, Call: e.Call, Reason: e.Reason}
	if e.Attempt > 0 {
		described.Key = rules.Key(e.Transfer, e.Attempt)
	}
	return described
}

type listResult []entryResult

func (r listResult) lines() []string {
	lines := []string{"ENTRY\tTRANSFER\tUSER\tSTATE\tKEY\tCALL\tREASON"}
	for _, e := range r {
		key := "-"
		if e.Key != "" {
			key = printable(e.Key)
		}
		lines = append(lines, fmt.Sprintf("%d\t%s\t%s\t%s\t%s\t%d\t%s", e.Entry, printable(e.TransferID), printable(e.UserID), e.State, key, e.Call, e.Reason))
	}
	return lines
}

func (a *app) listCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "Print the ledger's entries, oldest first", Args: cobra.NoArgs}
	out := newPrinter(cmd)
	var filter ledger.Filter
	written := cmd.Flags().StringSlice("state", nil, fmt.Sprintf("only entries in these `states`, of %s", states))
	cmd.Flags().StringVar(&filter.User, "user", "", "only the entries with this user `id`")
	cmd.Flags().StringVar(&filter.Transfer, "transfer", "", "only the entries with this transfer `id`")
	limit := cmd.Flags().Int("limit", 100, fmt.Sprintf("print at most this `number`, up to %d", mostListed))
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		for _, state := range *written {
			if !slices.Contains(states, transfer.State(state)) {
				return usagef("--state is %q: use one of %s", state, states)
			}
			filter.States = append(filter.States, transfer.State(state))
		}
		if *limit < 1 || *limit > mostListed {
			return usagef("--limit is %d: use 1 to %d", *limit, mostListed)
		}
		return a.withPipeline(cmd.Context(), ledgerSteps, func(p *pipeline) error {
			entries, err := p.ledger.List(cmd.Context(), filter, *limit+1)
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
