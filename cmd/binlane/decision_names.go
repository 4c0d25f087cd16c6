package main

import (
	"context"
	"os"
	"slices"

	"github.com/binlane/binlane/internal/app"
	"github.com/binlane/binlane/internal/payout/operator"
	"github.com/binlane/binlane/internal/platform/pasted"
)

func fromInput(args []string) bool { return slices.Contains(args, "-") }

// readNames returns the transfers that a decision's arguments name, or that standard input does.
func readNames(ctx context.Context, args []string, keys bool) (operator.Names, error) {
	names := operator.Names{Keys: keys}
	if fromInput(args) {
		var err error
		names.Items, err = readInput(ctx)
		return names, err
	}
	for _, arg := range args {
		if keys {
			arg = pasted.Bare(arg) // a header may have had it in quotes
		}
		names.Items = append(names.Items, pasted.Item{Text: arg})
	}
	return names, nil
}

// readInput gives up when ctx ends, since a terminal's input may never do so.
func readInput(ctx context.Context) ([]pasted.Item, error) {
	var items []pasted.Item
	ended := make(chan error, 1)
	go func() {
		var err error
		items, err = pasted.Read(os.Stdin)
		ended <- err
	}()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case err := <-ended:
		if err != nil {
			return nil, app.Usagef("nothing was decided, because of standard input: %w", err)
		}
	}
	if len(items) == 0 {
		return nil, app.Usagef("standard input names no transfer: give one a line")
	}
	return items, nil
}
