package export

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

// receiver is a folder's owner, and the rights that it gives.
type receiver struct {
	direct bool
	// moves means that it takes each file away once that is closed under its name, and drafts that it takes drafts too.
	moves, drafts bool
	noStat        bool
	// mayHold means that some fault leaves no way to know.
	mayHold bool
}

type fault string

const (
	killed    fault = "is killed"
	cutOff    fault = "loses its connection"
	frozen    fault = "is frozen"
	overruled fault = "is frozen while an operator decides"
)

// drop is a folder, with the whole files that its receiver has taken.
type drop struct {
	receiver
	folder, text string
	taken        int
}

func (d *drop) collect(name string) {
	isDraft := strings.HasSuffix(name, draftSuffix)
	if !d.moves || isDraft && !d.drafts {
		return
	}
	if got, _ := os.ReadFile(name); string(got) == d.text {
		d.taken++
	}
	_ = os.Remove(name)
}

func (d *drop) copies() int {
	left, _ := filepath.Glob(filepath.Join(d.folder, "2*.csv"))
	for _, name := range left {
		if got, _ := os.ReadFile(name); string(got) == d.text {
			return d.taken + 1
		}
	}
	return d.taken
}

// way is one process's to a drop and to the record. It calls point between any two things that it does.
type way struct {
	local
	*drop
	record
	delivery *delivery
	point    func() error
}

func (w *way) put(ctx context.Context, d *delivery) error {
	w.delivery, w.record, d.record = d, d.record, w
	return w.store(ctx, w, d)
}

func (w *way) do(one func() error) error {
	if err := w.point(); err != nil {
		return err
	}
	err := one()
	if lost := w.point(); lost != nil {
		return lost
	}
	return err
}

func (w *way) begin(ctx context.Context, p Progress) error {
	return w.do(func() error { return w.record.begin(ctx, p) })
}

func (w *way) stat(name string) (fs.FileInfo, error) {
	if w.noStat {
		return nil, fs.ErrPermission
	}
	return w.local.stat(name)
}

func (w *way) remove(name string) error { return w.do(func() error { return os.Remove(name) }) }

func (w *way) rename(from, to string) error {
	return w.do(func() error {
		defer w.collect(to)
		return os.Rename(from, to)
	})
}

func (w *way) create(name string, replace bool, opened func() error, c content) error {
	return w.do(func() error {
		file, err := os.OpenFile(name, createFlags(replace), 0o600)
		if err != nil {
			return err
		}
		defer w.collect(name) // a server closes the files of a client that has gone
		defer file.Close()
		if err := opened(); err != nil {
			return err
		}
		if _, err := io.CopyN(file, c, c.Size()/2); err != nil {
			return err
		}
		if err := w.point(); err != nil {
			return err
		}
		_, err = io.Copy(file, c)
		return err
	})
}

// try is one by a new process, unless the period needs none.
func (s *scene) try(d *drop, point func(*way) error) {
	o, err := s.runner().open(s.t.Context())
	must(s.t, err)
	e, err := o.store.oldestOpen(s.t.Context())
	must(s.t, err)
	if e == nil {
		return
	}
	batch, text := written(s.t, Flags{Format: "csv", Columns: []string{"memo"}}, withMemo("rent"))
	d.text = text
	w := &way{local: local{&place{name: s.job.outFor(e.Name), direct: d.direct, replace: e.By != ""}}, drop: d}
	w.point = func() error { return point(w) }
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = o.deliver(s.t.Context(), e, batch, w)
	}()
	<-ended
}

func unharmed(*way) error { return nil }

// decide is an operator who has asked the receiver.
func (s *scene) decide(d *drop) {
	if d.copies() > 0 {
		_, err := s.obey(0, Order{Delivered: true})
		must(s.t, err)
		return
	}
	must(s.t, s.runner().records().add(s.t.Context(), s.days[0], Owed, "ann"))
	d.drafts = false // the operator sees to that too
	s.try(d, unharmed)
}

func (s *scene) strike(d *drop, f fault, w *way) error {
	switch f {
	case killed:
		runtime.Goexit()
	case cutOff:
		return errors.New("connection lost")
	}
	s.try(d, unharmed)
	if f == overruled && s.stages() == "held" {
		s.decide(d)
	}
	w.delivery.awakeAt = time.Time{}
	return nil
}

func TestNoFaultAtAnyPointDeliversTwiceOrNever(t *testing.T) {
	w := newWorld(t)
	for name, r := range map[string]receiver{
		"files stay":                     {},
		"files are moved away":           {moves: true, noStat: true, mayHold: true},
		"drafts are collected":           {moves: true, drafts: true, mayHold: true},
		"direct, and files stay":         {direct: true, mayHold: true},
		"direct, and they are collected": {direct: true, moves: true, noStat: true, mayHold: true},
	} {
		t.Run(name, func(t *testing.T) {
			holds := 0
			for _, f := range []fault{killed, cutOff, frozen, overruled} {
				for at, struck := 1, true; struck && (f != overruled || r.mayHold); at++ {
					s := w.scene(t, 1)
					d, points := &drop{receiver: r, folder: s.folder}, 0
					s.try(d, func(w *way) error {
						if points++; points == at || points > at && f == cutOff {
							return s.strike(d, f, w)
						}
						return nil
					})
					struck = points >= at
					s.try(d, unharmed)
					if s.stages() == "held" {
						holds++
						s.decide(d)
					}
					if got := s.stages(); got != "delivered" || d.copies() != 1 {
						t.Errorf("after a process %s at point %d, the period is %s, and the receiver has %d copies", f, at, got, d.copies())
					}
				}
			}
			if holds > 0 != r.mayHold {
				t.Errorf("%d faults left the period held", holds)
			}
		})
	}
}
