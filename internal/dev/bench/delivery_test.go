package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestADeliveryIsRightOnlyWithEachTransferOnceAndInOrder(t *testing.T) {
	moved := batch{first: 11, count: 3, pool: 1}
	record := func(id, user int, amount string, partition int32) *kgo.Record {
		value := fmt.Appendf(nil, `{"transfer_id":"%d","user_id":"%d","fields":{"amount":%q}}`, id, user, amount)
		return &kgo.Record{Value: value, Partition: partition, Timestamp: time.Unix(int64(id), 0)}
	}
	right := func(id int) *kgo.Record { return record(id, 1, amount(id), 0) }
	for problem, records := range map[string][]*kgo.Record{
		"":                                {right(11), right(12), right(13)},
		"1 of 3 transfers have no record": {right(11), right(13)},
		"repeats a transfer":              {right(11), right(12), right(12), right(13)},
		"no transfer that moved":          {right(11), right(12), right(13), right(14)},
		"out of its user's order":         {right(11), right(13), right(12)},
		"apart from its user's others":    {right(11), right(12), record(13, 1, amount(13), 2)},
		"differs":                         {right(11), right(12), record(13, 2, amount(13), 0)},
		"differs from its row":            {right(11), right(12), record(13, 1, "1.00", 0)},
	} {
		delivered := newDelivery(moved, binlaneForm)
		for _, r := range records {
			delivered.add(r)
		}
		switch err := delivered.verdict(); {
		case problem == "" && (err != nil || delivered.first.Unix() != 11 || delivered.last.Unix() != 13):
			t.Errorf("a right delivery gave %v, from %v to %v", err, delivered.first, delivered.last)
		case problem != "" && (err == nil || !strings.Contains(err.Error(), problem)):
			t.Errorf("got %v, want %q", err, problem)
		}
	}
}
