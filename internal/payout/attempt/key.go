package attempt

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/binlane/binlane/transfer"
)

// ParseKey is the inverse of Key. It refuses another pipeline's.
func (r *Rules) ParseKey(key string) (transferID string, attempt int, err error) {
	rest, own := strings.CutPrefix(key, r.Name+":")
	if colon := strings.LastIndex(rest, ":"); own && colon >= 0 {
		transferID = rest[:colon]
		attempt, _ = strconv.Atoi(rest[colon+1:])
	}
	if attempt < 1 || key != r.Key(transferID, attempt) {
		return "", 0, fmt.Errorf("it is no key of this pipeline, whose keys are %s:ID:ATTEMPT", r.Name)
	}
	return transferID, attempt, nil
}

// NamedBy fails unless a decision that came with an attempt's key would be about that attempt. as is a resolution's outcome, or "".
func (h History) NamedBy(attempt int, as transfer.Outcome) error {
	latest, _ := h.highest()
	if h.Suspect() {
		// The ledger has forgotten attempts, so it cannot tell the latest. Only a success makes the others not matter.
		if as != transfer.OutcomeSucceeded {
			return errors.New("it may have had calls under other keys, which the ledger has forgotten: ask the executor about the transfer, and decide it by its id")
		}
		if attempt > latest {
			return nil
		}
	}
	named := h.Find(func(e *Entry) bool { return e.Attempt == attempt })
	open := h.Find(func(e *Entry) bool { return e.State.Open() })
	switch {
	case named == nil && latest == 0:
		return fmt.Errorf("the key is that of attempt %d, and the ledger knows of no call", attempt)
	case attempt != latest:
		return fmt.Errorf("the key is that of attempt %d, and the latest is attempt %d: find out what that one came to", attempt, latest)
	case open != nil && open.Attempt != attempt, open == nil && h.Former(named):
		return errors.New("the key is that of another entry than the one that would be decided: see binlane trace, and decide it by its id")
	}
	return nil
}
