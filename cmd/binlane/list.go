package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/app"
	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/report/display"
	"github.com/binlane/binlane/transfer"
)

const mostListed = 100_000

var states = []transfer.State{
	transfer.StateWaiting, transfer.StateSending, transfer.StateAccepted, transfer.StateInDoubt, transfer.StateHeld, transfer.StateSucceeded,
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

func describeEntry(e *attempt.Entry, key string) entryResult {
	return entryResult{Entry: e.Seq, TransferID: e.Transfer, UserID: e.RowUser(), Destination: e.Destination, State: e.State, Key: key, Call: e.Call, Reason: diagnosis.Reason(e.Reason)}
}

type listedEntry struct {
	entryResult
	EnteredAt time.Time `json:"entered_at"`
	ChangedAt time.Time `json:"changed_at"`
	listedFields
}

type listResult []listedEntry

func (r listResult) lines() []string {
	orDash := func(text string) string {
		if text == "" {
			return "-"
		}
		return display.Word(text)
	}
	anyDestination := slices.ContainsFunc(r, func(e listedEntry) bool { return e.Destination != "" })
	destination := func(cell string) string {
		if anyDestination {
			return cell + "\t"
		}
		return ""
	}
	heads := ""
	if len(r) > 0 {
		heads = r[0].heads()
	}
	lines := []string{"ENTRY\tENTERED\tCHANGED\tTRANSFER\tUSER\t" + destination("DESTINATION") + "STATE\tKEY\tCALL\t" + heads + "REASON"}
	for _, e := range r {
		lines = append(lines, fmt.Sprintf("%d\t%s\t%s\t%s\t%s\t%s%s\t%s\t%d\t%s%s",
			e.Entry, e.EnteredAt.Format(time.RFC3339), e.ChangedAt.Format(time.RFC3339), display.Word(e.TransferID), display.Word(e.UserID),
			destination(orDash(e.Destination)), e.State, orDash(e.Key), e.Call, e.cells(), e.Reason))
	}
	return lines
}

func (c *cli) listCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "Print the ledger's entries, by state, user, destination and time"}
	flags, period := newFilterFlags(cmd, states), newPeriodFlags(cmd, "only the entries made")
	fields := newFieldsFlag(cmd)
	var page ledger.Page
	cmd.Flags().Var((*oneValue)(&flags.Transfer), "transfer", "only the entries with this transfer `id`")
	cmd.Flags().BoolVar(&page.Newest, "newest", false, "print the newest first")
	cmd.Flags().Uint64Var(&page.After, "after", 0, "go on after the entry with this `number`, the last of the page before")
	limit := cmd.Flags().Int("limit", 100, fmt.Sprintf("print at most this `number`, up to %d", mostListed))
	cmd.PreRunE = func(*cobra.Command, []string) (err error) {
		if *limit < 1 || *limit > mostListed {
			return app.Usagef("--limit is %d: use 1 to %d", *limit, mostListed)
		}
		page.Limit = *limit + 1
		page.Since, page.Until, err = period.period()
		return err
	}
	return c.reads(cmd, func(ctx context.Context, pipeline *app.Reader) (result, error) {
		names, err := fields.choose(pipeline.FieldNames())
		if err != nil {
			return nil, err
		}
		entries, err := pipeline.List(ctx, flags.Filter, page)
		if err != nil {
			return nil, err
		}
		list, err := describeList(ctx, pipeline, entries[:min(len(entries), *limit)], names)
		switch {
		case err != nil, len(list) == len(entries):
		case len(list) < *limit:
			c.log.Warn().Msgf("there are more entries, but the fields are large: go on with --after %d", list[len(list)-1].Entry)
		default:
			c.log.Warn().Msgf("there are more entries: go on with --after %d, or raise --limit", list[len(list)-1].Entry)
		}
		return list, err
	})
}

// describeList leaves out the last entries if the named fields of all would take too much memory.
func describeList(ctx context.Context, pipeline *app.Reader, entries []*attempt.Entry, names []string) (listResult, error) {
	list := make(listResult, len(entries))
	for i, e := range entries {
		list[i] = listedEntry{entryResult: describeEntry(e, pipeline.Key(e)), EnteredAt: e.EnteredAt, ChangedAt: e.ChangedAt}
	}
	if len(names) == 0 {
		return list, nil
	}
	fields, err := pipeline.Fields(ctx, entries)
	for i := 0; i < len(fields) && err == nil; i++ {
		list[i].listedFields, err = describeFields(fields[i], names)
	}
	return list[:len(fields)], err
}
