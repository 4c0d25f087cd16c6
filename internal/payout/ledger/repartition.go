package ledger

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

// PinWanted makes the wanted count the pinned one, unless another round has begun. Each lane goes to its user's new partition.
func (l *Ledger) PinWanted(ctx context.Context, round uint64) (pinned bool, err error) {
	err = l.edit(ctx, editing{}, func(e *edit) error {
		pinned = e.topic.Round == round && e.topic.Wanted > 0
		if !pinned {
			return nil
		}
		e.deposed = e.holders()
		if err := e.moveChores(ctx, e.topic.Wanted); err != nil {
			return err
		}
		return e.exec(ctx, "UPDATE pipelines SET partitions = wanted_partitions, wanted_partitions = 0, topic_round = topic_round + 1 WHERE id = "+number(l.pipeline))
	})
	return pinned && err == nil, err
}

// movedChore is an entry whose chore becomes another partition's.
type movedChore struct {
	Transfer           string
	Ordinal, Partition int
}

func (e *edit) moveChores(ctx context.Context, hashed int) error {
	scan := func(rows *sql.Rows) (c movedChore, err error) {
		var user string
		err = rows.Scan(&c.Transfer, &c.Ordinal, &user)
		c.Partition = machine.Home(user, hashed)
		return c, err
	}
	query := "SELECT transfer_id, ordinal, user_id FROM " + e.from("by_chore") + " AND chore IN (" + everyChore + ") AND queue >= ''"
	return eachBatch(ctx, e.tx, scan, query, readBatch, func(batch []movedChore) error {
		alike := map[movedChore][]string{}
		for _, c := range batch {
			common := movedChore{Ordinal: c.Ordinal, Partition: c.Partition}
			alike[common] = append(alike[common], c.Transfer)
		}
		var statements []string
		for c, transfers := range alike {
			statements = append(statements, fmt.Sprintf("UPDATE entries FORCE INDEX (PRIMARY) SET part = %d WHERE pipeline = %d AND transfer_id IN %s AND ordinal = %d",
				c.Partition, e.pipeline, dbserver.List(transfers, dbserver.Literal), c.Ordinal))
		}
		return e.exec(ctx, statements...)
	})
}
