package broker

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"
)

// leastHeadStart is how long one broker is waited for before the next is asked too.
const leastHeadStart = 250 * time.Millisecond

// sendToAny returns the first answer. A broker's head start is twice what the last such request took,
// so that a cluster which is slow everywhere is not asked everywhere. It leaves the next at least half of the caller's time.
func (t *Transport) sendToAny(ctx context.Context, request kafka.Request) (kafka.Response, error) {
	type result struct {
		address string
		took    time.Duration
		answer  kafka.Response
		err     error
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	t.mu.Lock()
	headStart := max(leastHeadStart, 2*t.took[request.ApiKey()])
	t.mu.Unlock()
	if deadline, bounded := ctx.Deadline(); bounded {
		headStart = min(headStart, time.Until(deadline)/2)
	}
	left := t.candidates()
	results := make(chan result, len(left))
	var failure error
	for waiting := 0; waiting+len(left) > 0; {
		var next <-chan time.Time
		if len(left) > 0 {
			address := left[0]
			left, next = left[1:], time.After(headStart)
			waiting++
			go func() {
				began := time.Now()
				answer, err := t.exchange(ctx, address, request)
				results <- result{address, time.Since(began), answer, err}
			}()
		}
		select {
		case <-next:
		case r := <-results:
			if r.err == nil {
				t.mu.Lock()
				defer t.mu.Unlock()
				t.answering, t.took[request.ApiKey()] = r.address, r.took
				return r.answer, nil
			}
			waiting--
			if failure == nil || absent(failure) && !absent(r.err) {
				failure = r.err
			}
		}
	}
	return nil, cmp.Or(failure, error(kafka.BrokerNotAvailable))
}

// absent reports a failure that tells less than a broker's refusal of TLS or SASL would.
func absent(err error) bool {
	failure, _ := errors.AsType[*net.OpError](err)
	return failure != nil && failure.Op == "dial" || errors.Is(err, context.DeadlineExceeded)
}

// candidates begins with the broker that answered last. It goes beyond the seeds, of which none may be left.
func (t *Transport) candidates() (addresses []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	others := slices.DeleteFunc(slices.Concat(t.config.Seeds, slices.Collect(maps.Values(t.brokers))), func(address string) bool { return address == t.doubted })
	for _, address := range slices.Concat([]string{t.answering}, others, []string{t.doubted}) {
		if address != "" && !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	return addresses
}
