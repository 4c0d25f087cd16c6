package faults

import (
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/binlane/binlane/internal/dev/rig"
	"github.com/binlane/binlane/internal/dev/stack"
)

const (
	// Few customers, so that the clerks often wait for each other's.
	customers = 8
	clerks    = 3
	// The clerks work in rounds, which costs the brokers far less than a trickle.
	shortestRest, longestRest = 200 * time.Millisecond, 3 * time.Second
	salesInRound              = 2
	fewestOrders              = 1000
	// earlyMessages wait in the outbox with a status before binlane first starts.
	earlyMessages = 40
)

// An outbox is named as its table and its route.
type outbox string

const (
	// plainOutbox has no status, and a topic for each type.
	plainOutbox outbox = "plain"
	// trackedOutbox has a status, and one topic.
	trackedOutbox outbox = "tracked"
)

var messageTypes = []string{"placed", "paid", "shipped"}

//go:embed shop.sql
var shopTables string

// shop is the part of the application that the routes carry: orders with a copy and a service, and two outboxes.
//
// A sale notes what it does in two journals, which binlane does not read. They commit or vanish with it,
// so they are true also when a commit's answer is lost. It holds its customer's lock from before it writes
// them, so their order is that of the commits for each message key and each order.
type shop struct {
	// copies is the copy's server, which is another than db's in a run with losses.
	db, copies *sql.DB
	name       string
	// orders is how many there are at first, with the ids from 0 on.
	orders int

	service           *service
	toService, toCopy *stack.Proxy
	rowLocks          rowLocks
	clerks            [clerks]clerk

	// trading is held for a round, and for a restore.
	trading sync.Mutex
	undone  undone

	// followed is set once every route has its first position. What comes earlier is owed only as a row.
	followed               atomic.Bool
	rolledBack, unanswered atomic.Int64
}

func (h *harness) openShop(ctx context.Context, name string, o options) (s *shop, err error) {
	s = &shop{db: h.db, copies: h.db, name: name, orders: max(fewestOrders, o.Transfers/4), service: startService(slowAndFickle)}
	s.undone = undone{map[string]bool{}, map[change]bool{}}
	defer func(s *shop) {
		if err != nil {
			s.close()
		}
	}(s)
	for i := range s.clerks {
		s.clerks[i] = clerk{shop: s, number: i, random: rand.New(rand.NewPCG(o.Seed, 1<<32+uint64(i)))}
	}
	if s.toService, err = stack.StartProxy(s.service.addr()); err != nil {
		return nil, err
	}
	copyServer := h.mysql
	if o.Losses {
		if copyServer, s.copies, err = h.StartMySQL(ctx, stack.MySQLOptions{Flags: mysqlFlags}); err != nil {
			return nil, err
		}
	}
	if s.toCopy, err = stack.StartProxy(copyServer.Addr()); err != nil {
		return nil, err
	}
	if err := s.stock(ctx); err != nil {
		return nil, fmt.Errorf("stock the shop: %w", err)
	}
	return s, nil
}

// sql fills in the schemas.
func (s *shop) sql(statement string) string {
	return strings.ReplaceAll(strings.ReplaceAll(statement, "{shop}", s.name+"_shop"), "{copy}", s.name+"_copy")
}

func (s *shop) environment() []string {
	return []string{"COPY_DSN=root@tcp(" + s.toCopy.Addr() + ")/", "SERVICE_URL=http://" + s.toService.Addr()}
}

func (s *shop) feedTopic() string { return s.name + ".orders" }

func (s *shop) topicOf(box outbox, messageType string) string {
	if box == plainOutbox {
		return s.name + ".plain." + messageType
	}
	return s.name + ".tracked"
}

// stock makes the tables, and the rows that are there before binlane.
func (s *shop) stock(ctx context.Context) error {
	statements, first := []string{shopTables}, &s.clerks[0]
	for id := range customers {
		statements = append(statements, fmt.Sprintf("INSERT INTO {shop}.customers (id) VALUES (%d);", id))
	}
	for range earlyMessages {
		insert, note := first.message(trackedOutbox, first.random.IntN(customers), false)
		statements = append(statements, insert, note)
	}
	if _, err := s.db.ExecContext(ctx, s.sql(strings.Join(statements, ""))); err != nil {
		return err
	}
	if err := s.makeCopy(ctx); err != nil {
		return err
	}
	const atOnce = 1000
	for from := 0; from < s.orders; from += atOnce {
		var rows []string
		for id := from; id < min(from+atOnce, s.orders); id++ {
			rows = append(rows, fmt.Sprintf("(%d, 0, 'NEW', %d.50, NULL, NOW(6))", id, id))
		}
		if _, err := s.db.ExecContext(ctx, s.sql("INSERT INTO {shop}.orders VALUES ")+strings.Join(rows, ",")); err != nil {
			return err
		}
	}
	return nil
}

func (s *shop) makeCopy(ctx context.Context) error {
	var create string
	if err := s.db.QueryRowContext(ctx, s.sql("SHOW CREATE TABLE {shop}.orders")).Scan(new(string), &create); err != nil {
		return err
	}
	_, err := s.copies.ExecContext(ctx, s.sql("CREATE SCHEMA {copy}; "+strings.Replace(create, "`orders`", "{copy}.orders", 1)))
	return err
}

// trade runs rounds until closing. One begins early when transfers are booked, so that each fault meets one.
// Until then they grow rarer, or on a busy machine they would take the time that the transfers need to go on.
func (s *shop) trade(ctx, closing context.Context, booked *atomic.Int64) error {
	for rest := shortestRest; closing.Err() == nil; {
		before := booked.Load()
		if err := s.round(ctx); err != nil {
			return err
		}
		ended := time.Now()
		_ = rig.Await(closing, "the next round", 10*time.Millisecond, func() bool { return booked.Load() > before || time.Since(ended) > rest })
		rest = min(2*rest, longestRest)
		if booked.Load() > before {
			rest = shortestRest
		}
	}
	return nil
}

// round has all clerks sell at once. A sale that fails is not repeated: another takes its place.
func (s *shop) round(ctx context.Context) error {
	s.trading.Lock()
	defer s.trading.Unlock()
	var working errgroup.Group
	for i := range s.clerks {
		working.Go(func() (err error) {
			for range salesInRound {
				err = errors.Join(err, rig.Persist(ctx, "a sale", func() error { return s.clerks[i].sell(ctx) }))
			}
			return err
		})
	}
	return working.Wait()
}

func (s *shop) close() {
	s.rowLocks.releaseAll()
	for _, way := range []*stack.Proxy{s.toService, s.toCopy} {
		if way != nil {
			_ = way.Close() // nothing is left to do about it
		}
	}
	s.service.close()
}
