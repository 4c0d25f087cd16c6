package bench

import (
	"errors"
	"fmt"
	"time"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"
)

// A recordForm gives the paths of a transfer's values in a relay's records.
type recordForm struct{ id, user, amount string }

var binlaneForm = recordForm{id: "transfer_id", user: "user_id", amount: "fields.amount"}

func (f recordForm) transfer(record *kgo.Record) int {
	return int(gjson.GetBytes(record.Value, f.id).Int())
}

// A delivery checks that a topic has one true record for each transfer of a
// batch, and each user's in order on one partition.
type delivery struct {
	batch batch
	form  recordForm

	seen        []bool
	latest      []userPlace // by user
	first, last time.Time
	problem     error // the first
}

type userPlace struct {
	id        int
	partition int32
}

func newDelivery(b batch, form recordForm) *delivery {
	return &delivery{batch: b, form: form, seen: make([]bool, b.count), latest: make([]userPlace, b.pool+1)}
}

func (d *delivery) add(record *kgo.Record) {
	if d.first.IsZero() || record.Timestamp.Before(d.first) {
		d.first = record.Timestamp
	}
	if record.Timestamp.After(d.last) {
		d.last = record.Timestamp
	}
	if err := d.check(record); err != nil && d.problem == nil {
		d.problem = fmt.Errorf("the record at offset %d of partition %d %w", record.Offset, record.Partition, err)
	}
}

func (d *delivery) check(record *kgo.Record) error {
	id := d.form.transfer(record)
	if id < d.batch.first || id > d.batch.last() {
		return errors.New("is of no transfer that moved")
	}
	if d.seen[id-d.batch.first] {
		return errors.New("repeats a transfer")
	}
	user := d.batch.user(id)
	before := d.latest[user]
	d.seen[id-d.batch.first], d.latest[user] = true, userPlace{id, record.Partition}
	switch {
	case gjson.GetBytes(record.Value, d.form.user).Int() != int64(user), gjson.GetBytes(record.Value, d.form.amount).Str != amount(id):
		return errors.New("differs from its row")
	case before.id != 0 && before.partition != record.Partition:
		return errors.New("is apart from its user's others")
	case before.id > id:
		return errors.New("is out of its user's order")
	}
	return nil
}

func (d *delivery) verdict() error {
	lost := 0
	for _, seen := range d.seen {
		if !seen {
			lost++
		}
	}
	if lost > 0 {
		return errors.Join(d.problem, fmt.Errorf("%d of %d transfers have no record", lost, d.batch.count))
	}
	return d.problem
}
