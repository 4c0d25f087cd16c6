package bench

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/rig"
)

const (
	meanCall  = 132 * time.Millisecond
	callSigma = 0.8
)

// A load is a batch to be paid, and the bank that pays it.
type load struct {
	batch    batch
	inFlight int
	// slow makes a call's time log-normal. Otherwise the bank answers at once.
	slow bool
	// rejects, if set, chooses the transfers that the bank rejects.
	rejects func(id int) bool
	// onCall, if set, runs before the bank answers a call.
	onCall func()
}

func (l load) String() string {
	calls := "a bank that answers at once"
	if l.slow {
		calls = fmt.Sprintf("log-normal calls (mean %d ms, sigma %g)", meanCall.Milliseconds(), callSigma)
	}
	return fmt.Sprintf("%s, %s, %d in flight", l.batch, calls, l.inFlight)
}

// nth returns the same load with the transfers that lie n batches on.
func (l load) nth(n int) load {
	l.batch = l.batch.nth(n)
	return l
}

// callTime depends only on the run and the transfer's place in its batch, so
// that every contender of a run meets the same bank.
func callTime(run, place int) time.Duration {
	normal := rand.New(rand.NewPCG(uint64(run), uint64(place))).NormFloat64()
	return time.Duration(float64(meanCall) * math.Exp(callSigma*normal-callSigma*callSigma/2))
}

// A payout is one trial's bank.
type payout struct {
	load
	bank       *bank.Bank
	rejections *atomic.Int64
}

func (r *bench) openBank(l load, run int) (payout, error) {
	var options bank.Options
	if l.slow {
		options.Latency = func(call bank.Call) time.Duration {
			id, _ := strconv.Atoi(call.TransferID) // the audit reports any other id
			return callTime(run, id-l.batch.first)
		}
	}
	rejections := new(atomic.Int64)
	options.Decide = func(call bank.Call) bank.Action {
		if l.onCall != nil {
			l.onCall()
		}
		if l.isRejected(call.TransferID) {
			rejections.Add(1)
			return bank.Reject()
		}
		return bank.Pay()
	}
	opened, err := r.StartBank(options)
	return payout{l, opened, rejections}, err
}

func (l load) isRejected(transferID string) bool {
	id, _ := strconv.Atoi(transferID) // the audit reports any other id
	return l.rejects != nil && l.rejects(id)
}

// payable maps each user to the ids of the transfers that are to be paid, in order.
func (l load) payable() map[string][]string {
	byUser := l.batch.byUser()
	for user, ids := range byUser {
		byUser[user] = slices.DeleteFunc(ids, l.isRejected)
	}
	return byUser
}

// await returns the meter's reading once the bank has made as many payments and rejections as there are transfers.
func (p payout) await(ctx context.Context, m meter, payers ...rig.Process) (sample, error) {
	if err := rig.AwaitCount(ctx, p.batch.count, func() (int, error) { return p.bank.Paid() + int(p.rejections.Load()), nil }, payers...); err != nil {
		return nil, err
	}
	return m.read(p.batch.count, payers...)
}

// audit checks the history, once the contender has stopped, and adds their figures.
// It returns when the first call came.
func (p payout) audit(measured sample) (time.Time, error) {
	if audit := p.bank.Audit(p.payable()); !audit.OK() {
		return time.Time{}, fmt.Errorf("the bank's audit failed: %s", audit)
	}
	if peak := p.bank.PeakInFlight(); peak > p.inFlight {
		return time.Time{}, fmt.Errorf("the bank had %d calls in flight, and the limit is %d", peak, p.inFlight)
	}
	calls := p.bank.Calls()
	first, last, busy := calls[0].At, calls[0].Ended, time.Duration(0)
	for _, call := range calls {
		busy += call.Ended.Sub(call.At)
		if call.Ended.After(last) {
			last = call.Ended
		}
	}
	measured.setSpan(p.batch.count, first, last)
	if p.slow {
		measured[slotsBusy] = busy.Seconds() / (float64(p.inFlight) * measured[elapsed])
	}
	return first, nil
}

// A consumer is one or more processes that pay a load at a bank.
type (
	consumerStart func(bankURL string) ([]rig.Process, error)
	consumerStop  func(context.Context, ...rig.Process) error
)

// payTrial measures a consumer from its start.
func (s *scene) payTrial(ctx context.Context, l load, run int, start consumerStart, stop consumerStop) (sample, error) {
	paying, err := s.openBank(l, run)
	if err != nil {
		return nil, err
	}
	if err := s.settle(ctx); err != nil {
		return nil, err
	}
	m, err := s.startMeter()
	if err != nil {
		return nil, err
	}
	running, err := start(paying.bank.URL())
	if err != nil {
		return nil, err
	}
	measured, err := paying.await(ctx, m, running...)
	if err != nil {
		return nil, err
	}
	if err := stop(ctx, running...); err != nil {
		return nil, err
	}
	first, err := paying.audit(measured)
	measured[startUp] = first.Sub(m.began).Seconds()
	return measured, err
}

// payLive measures running instances from a statement that sets the load going.
func (s *scene) payLive(ctx context.Context, paying payout, statement string, instances ...rig.Process) (sample, error) {
	if err := s.settle(ctx); err != nil {
		return nil, err
	}
	m, err := s.startMeter(instances...)
	if err != nil {
		return nil, err
	}
	if err := s.app.exec(ctx, statement); err != nil {
		return nil, err
	}
	return paying.await(ctx, m, instances...)
}
