package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

// reader answers a book's Wants.
type reader struct {
	*Ledger
	session dbserver.Querier
	skew    time.Duration
	// partitions are those whose queues are read.
	partitions []int
}

// fewLanes are each asked for by themselves at once, since a wrong guess at their length costs more.
const fewLanes = 8

// read takes one round trip, or two if many lanes are asked for and some are long.
func (r reader) read(ctx context.Context, w machine.Wants) (f machine.Found, err error) {
	f = machine.Found{Histories: map[string]attempt.History{}, Lanes: map[string]machine.Stretch{}, Queues: map[machine.Queue]machine.Front{}}
	questions := []question{r.askHistories(w.Transfers, f.Histories), r.askPayloads(w.Payloads, true)}
	for _, q := range w.Queues {
		questions = append(questions, r.askQueue(q, f.Queues))
	}
	var long []machine.Cursor
	if len(w.Lanes) > fewLanes {
		questions = append(questions, r.askWholeLanes(w, f.Lanes, &long))
	} else {
		questions = append(questions, r.askEachLane(w.Lanes, w.Depth, f.Lanes))
	}
	if err := ask(ctx, r.session, questions...); err != nil {
		return f, fmt.Errorf("read the ledger: %w", err)
	}
	if err := ask(ctx, r.session, r.askEachLane(long, w.Depth, f.Lanes)); err != nil {
		return f, fmt.Errorf("read the ledger: %w", err)
	}
	f.Removals, err = readRemovals(ctx, r.session, r.pipeline, w.Removals)
	return f, err
}

func (l *Ledger) selectPlaces() string {
	return "SELECT user_id, seq, transfer_id, chore <> 'none' FROM " + l.from("by_lane") + " AND in_lane = TRUE AND user_id"
}

func scanPlace(rows *sql.Rows) (user string, p machine.Place, err error) {
	err = rows.Scan(&user, &p.Seq, &p.Transfer, &p.Head)
	return user, p, err
}

// askWholeLanes counts on most lanes being short or empty. It leaves in long those that it did not reach the end of.
func (l *Ledger) askWholeLanes(w machine.Wants, into map[string]machine.Stretch, long *[]machine.Cursor) question {
	limit := w.Depth * len(w.Lanes)
	users := dbserver.List(w.Lanes, func(c machine.Cursor) string { return dbserver.Literal(c.User) })
	return question{l.selectPlaces() + " IN " + users + " ORDER BY user_id, in_lane, seq LIMIT " + number(limit), func(rows *sql.Rows) error {
		places, last, count := map[string][]machine.Place{}, "", 0
		for ; rows.Next(); count++ {
			user, p, err := scanPlace(rows)
			if err != nil {
				return err
			}
			places[user], last = append(places[user], p), user
		}
		for _, c := range w.Lanes {
			if count == limit && c.User >= last {
				*long = append(*long, c)
			} else if found := places[c.User]; len(found) > 0 {
				into[c.User] = machine.Stretch{Places: slices.DeleteFunc(found, func(p machine.Place) bool { return p.Seq <= c.After })}
			}
		}
		return rows.Err()
	}}
}

func (l *Ledger) askEachLane(lanes []machine.Cursor, depth int, into map[string]machine.Stretch) question {
	each := make([]string, len(lanes))
	for i, c := range lanes {
		each[i] = fmt.Sprintf("(%s = %s AND seq > %d ORDER BY seq LIMIT %d)", l.selectPlaces(), dbserver.Literal(c.User), c.After, depth)
	}
	return question{strings.Join(each, " UNION ALL "), eachRow(func(rows *sql.Rows) error {
		user, p, err := scanPlace(rows)
		places := into[user].Places
		at, _ := slices.BinarySearchFunc(places, p, func(a, b machine.Place) int { return int(a.Seq - b.Seq) })
		into[user] = machine.Stretch{Places: slices.Insert(places, at, p), More: len(places)+1 == depth}
		return err
	})}
}

const (
	// A queue is read in up to mostRanges of its partitions, and for at least leastFront heads in each.
	mostRanges, leastFront = 64, 32
)

func rangesOf(partitions []int) int { return min(len(partitions), mostRanges) }

// selectFronts gives each partition a range of its own, which is in order, so that the cost does not grow
// with the backlog. Very many partitions share ranges, which the server has to sort.
func (l *Ledger) selectFronts(q machine.Queue, condition string, partitions []int, each int) string {
	ranges := make([]string, rangesOf(partitions))
	for i := range ranges {
		some := partitions[i*len(partitions)/len(ranges) : (i+1)*len(partitions)/len(ranges)]
		ranges[i] = fmt.Sprintf("(SELECT seq, transfer_id, user_id, destination, due_at, %d AS range_number FROM %s AND chore = %s AND queue = %s AND part IN %s%s ORDER BY due_at LIMIT %d)",
			i, l.from("by_chore"), word(q.Chore), dbserver.Literal(q.Destination), dbserver.List(some, number), condition, each)
	}
	return strings.Join(ranges, " UNION ALL ")
}

func scanHead(rows *sql.Rows, skew time.Duration) (h machine.Head, inRange int, err error) {
	err = rows.Scan(&h.Seq, &h.Transfer, &h.User, &h.Destination, &h.DueAt, &inRange)
	h.DueAt = h.DueAt.Add(-skew)
	return h, inRange, err
}

func (r reader) askQueue(q machine.Queue, into map[machine.Queue]machine.Front) question {
	each := max(q.Size()/2/rangesOf(r.partitions), leastFront)
	return question{r.selectFronts(q, "", r.partitions, each), func(rows *sql.Rows) error {
		var front machine.Front
		counts, latest := map[int]int{}, map[int]time.Time{}
		for rows.Next() {
			h, inRange, err := scanHead(rows, r.skew)
			if err != nil {
				return err
			}
			front.Heads = append(front.Heads, h)
			counts[inRange]++
			if h.DueAt.After(latest[inRange]) {
				latest[inRange] = h.DueAt
			}
		}
		for inRange, count := range counts {
			if count == each && (front.Until.IsZero() || latest[inRange].Before(front.Until)) {
				front.Until = latest[inRange]
			}
		}
		into[q] = front
		return rows.Err()
	}}
}

// queues returns the destinations that have one.
// It takes one step through the index for each, and ever more of those in a round trip. DISTINCT may read every entry.
func (l *Ledger) queues(ctx context.Context) (destinations []string, err error) {
	// In a subquery, a variable does not bound the index's range on every server.
	next := "SET @next = NULL;SELECT queue INTO @next FROM " + l.from("by_chore") + " AND chore = 'call' AND queue > @queue ORDER BY queue LIMIT 1;" +
		"SET @queue = @next;SELECT @queue"
	for after, steps := "", 1; ; steps = min(4*steps, mostQueueSteps) {
		ended := false
		statements := append([]string{"SET @queue = " + dbserver.Literal(after)}, slices.Repeat([]string{next}, steps)...)
		err := dbserver.Send(ctx, l.db, statements, func(answers *dbserver.Answers) error {
			for range steps {
				var found sql.NullString
				if err := answers.Scan(&found); err != nil {
					return err
				}
				ended = !found.Valid
				if !ended {
					after = found.String
					destinations = append(destinations, after)
				}
			}
			return nil
		})
		if err != nil || ended {
			return destinations, err
		}
	}
}

const mostQueueSteps = 256
