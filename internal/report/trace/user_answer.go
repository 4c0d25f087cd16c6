package trace

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/binlane/binlane/internal/payout/source"
)

// tallies are what the first line counts, in its order.
var tallies = []struct {
	payment   Payment
	group     group
	one, many string
}{
	{PaymentUncertain, groupOpen, "may or may not be paid", "may or may not be paid"},
	{PaymentUnknown, groupOpen, "cannot be looked up", "cannot be looked up"},
	{PaymentPending, groupOpen, "is not paid yet", "are not paid yet"},
	{PaymentDeclined, groupDeclined, "was declined", "were declined"},
	{PaymentNotSent, groupNotSent, "binlane has not sent", "binlane has not sent"},
}

// answer says that all is well only if all was looked at.
func (r *userFacts) answer(transfers []Transfer) string {
	user, blind := name(r.user), r.blindness()
	unpaid := r.tally(transfers)
	switch {
	case unpaid != "" && blind != "":
		return "User " + user + " has " + unpaid + ". There may be more, because " + blind + "."
	case unpaid != "":
		return "User " + user + " has " + unpaid + "."
	case blind != "":
		return "It is not known whether user " + user + " has an unpaid transfer, because " + blind + "."
	case len(transfers) == 0:
		return "User " + user + " is not known: neither the application's table nor binlane's records have a transfer of theirs."
	case r.cut[groupPaid] || slices.ContainsFunc(transfers, func(t Transfer) bool { return t.Payment != PaymentPaid }):
		return "No transfer of user " + user + " is waiting to be paid, and none was declined."
	case len(transfers) == 1:
		return "User " + user + " has 1 transfer, which was paid."
	}
	return fmt.Sprintf("All %d transfers of user %s were paid.", len(transfers), user)
}

func (r *userFacts) tally(transfers []Transfer) string {
	var parts []string
	for _, t := range tallies {
		var n int64
		for _, item := range transfers {
			if item.Payment == t.payment && item.rank.group == t.group {
				n++
			}
		}
		if n == 0 {
			continue
		}
		amount, what := fmt.Sprint(n), t.many
		if len(parts) == 0 {
			amount = count(n, "transfer")
		}
		if n == 1 {
			what = t.one
		}
		if r.cut[t.group] {
			amount = "at least " + amount
		}
		parts = append(parts, amount+" that "+what)
	}
	if last := len(parts) - 1; last > 0 {
		return strings.Join(parts[:last], ", ") + " and " + parts[last]
	}
	return strings.Join(parts, "")
}

// blindness says why some of the user's transfers may have been missed, or returns "".
func (r *userFacts) blindness() string {
	switch {
	case !r.tableRead:
		return "the application's table cannot be read just now"
	case r.partial != nil && !errors.Is(r.partial, source.ErrManyRows):
		return "the application's table cannot be searched by user"
	case len(r.unread) > 0:
		return "they have too many transfers to look at all of them"
	}
	return ""
}
