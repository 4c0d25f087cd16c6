package faults

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/binlane/binlane/internal/dev/rig"
	"github.com/binlane/binlane/internal/dev/stack/sidecar"
)

const (
	askEvery = 100 * time.Millisecond
	// userOneIn questions is about a user.
	userOneIn = 4
	// lastQuestions are asked once all is over.
	lastQuestions = 60
)

// support asks the instances' pages about transfers and users, as staff who answer customers do. It is for one goroutine.
type support struct {
	token     string
	random    *rand.Rand
	inquiries []inquiry
}

// employSupport has questions asked until dismiss returns. Those that an outage leaves unanswered do not count.
func (r *run) employSupport(ctx context.Context) (dismiss func()) {
	r.support.random = rand.New(rand.NewPCG(r.Seed, 2))
	ctx, cancel := context.WithCancel(ctx)
	var working sync.WaitGroup
	working.Go(func() {
		for n := 0; ctx.Err() == nil; n++ {
			pause(ctx, askEvery)
			// The latest transfers may be anywhere on their way, and some of these are not booked yet.
			id := int(r.app.booked.Load()) + r.app.batch/4 - r.support.random.IntN(2*r.app.batch)
			if id > 0 {
				_ = r.inquire(ctx, id, n%userOneIn == 0, false)
			}
		}
	})
	return func() {
		cancel()
		working.Wait()
	}
}

// judgeSupport asks the last questions, also about cancelled and rejected transfers, and judges all answers.
func (r *run) judgeSupport(ctx context.Context) error {
	unpaid, err := r.readTable(ctx, "status <> 'DONE'")
	if err != nil {
		return err
	}
	for n := range lastQuestions {
		id := 1 + r.support.random.IntN(r.Transfers)
		if n%3 == 0 && len(unpaid) > 0 {
			id, _ = strconv.Atoi(unpaid[r.support.random.IntN(len(unpaid))].id)
		}
		if err := rig.Persist(ctx, "the page's answer", func() error { return r.inquire(ctx, id, n%userOneIn == 0, true) }); err != nil {
			return err
		}
	}
	r.report.Support = judgeInquiries(r.support.inquiries, r.bank.Payments())
	return nil
}

// inquire asks about a transfer or its user, and reads the rows before and after.
func (r *run) inquire(ctx context.Context, id int, byUser, last bool) (err error) {
	q := inquiry{last: last}
	condition, path := fmt.Sprint("id = ", id), fmt.Sprint("/api/trace?id=", id)
	if byUser {
		rows, err := r.readTable(ctx, condition)
		if err != nil || len(rows) == 0 {
			return err
		}
		q.user = rows[0].user
		condition, path = "user_id = "+q.user, "/api/user?id="+q.user
	}
	if q.before, err = r.readTable(ctx, condition); err != nil {
		return err
	}
	q.askedAt = time.Now()
	body, err := r.askPage(ctx, path)
	if err != nil {
		return err
	}
	q.answeredAt = time.Now()
	if q.after, err = r.readTable(ctx, condition); err != nil {
		return err
	}
	if err := json.Unmarshal([]byte(body), &q.told); err != nil {
		return err
	}
	if last && len(q.told.Unread) > 0 && !byUser {
		return fmt.Errorf("not all could be read: %q", q.told.Unread)
	}
	r.support.inquiries = append(r.support.inquiries, q)
	return nil
}

func (r *run) askPage(ctx context.Context, path string) (string, error) {
	alive := slices.DeleteFunc(slices.Clone(r.processes()), hasEnded)
	if len(alive) == 0 {
		return "", errors.New("no instance is running")
	}
	if r.support.token == "" {
		var page struct{ Token string }
		printed, err := r.commands.Run(ctx, "page", "--json")
		if err = errors.Join(err, json.Unmarshal([]byte(printed), &page)); err != nil {
			return "", err
		}
		r.support.token = page.Token
	}
	status, body := alive[r.support.random.IntN(len(alive))].GetWith(path, http.Header{"Authorization": {"Bearer " + r.support.token}})
	if status != http.StatusOK {
		return "", fmt.Errorf("%s gives %d: %s", path, status, body)
	}
	return body, nil
}

func hasEnded(instance *sidecar.Process) bool {
	select {
	case <-instance.Done():
		return true
	default:
		return false
	}
}
