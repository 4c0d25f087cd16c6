package ledger

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

const (
	// A transfer can be in a lane twice, as after a sweep. It then has the place of the first.
	placeInLane = `CAST(COALESCE((SELECT MIN(seq) FROM %s AND transfer_id = e.transfer_id AND user_id = e.user_id
		AND (in_lane AND e.in_lane OR state = 'excluded' AND e.state = 'excluded' AND NOT lifted)), e.seq) AS SIGNED)`
	isOpen = "(state IN ('sending', 'accepted', 'in_doubt') OR chore = 'await')"
)

// Choose visits one entry of each transfer that the filter chooses: the open attempt, or else the
// latest, and a skipped one only if there is no other. It is one statement, so all are as of one moment.
//
// They come oldest first. For an exclusion a lane comes from its end, since excluding
// its head lets the next one go.
func (l *Ledger) Choose(ctx context.Context, filter Filter, verb machine.Verb, visit func(machine.Chosen) error) error {
	s, err := l.search(ctx, filter)
	if err != nil {
		return err
	}
	order := fmt.Sprintf(placeInLane, l.from("PRIMARY"))
	if verb == machine.VerbExclude {
		order += " * IF(e.in_lane, -1, 1)" // an ended one gets a new entry, which must keep its place for a retry
	}
	query := "SELECT seq, transfer_id, user_id, state, last_call, destination FROM (" +
		s.all("seq, transfer_id, user_id, state, last_call, destination, in_lane, "+isOpen+" AS is_open") + ") e " +
		"WHERE NOT EXISTS (SELECT 1 FROM " + l.from("PRIMARY") + " AND transfer_id = e.transfer_id" + s.condition +
		" AND (" + isOpen + ", state <> 'skipped', seq) > (e.is_open, e.state <> 'skipped', e.seq)) ORDER BY " + order
	scan := func(rows *sql.Rows) error {
		var c machine.Chosen
		if err := rows.Scan(&c.Seq, &c.Transfer, &c.User, &c.State, &c.Call, &c.Destination); err != nil {
			return err
		}
		return visit(c)
	}
	return dbserver.Each(ctx, l.db, scan, query)
}
