package export

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Stage is how far a file has come.
type Stage string

// The stages.
const (
	// Owed means that the receiver certainly has nothing of it.
	Owed Stage = "owed"
	// Begun means that a try is under way, or was cut off.
	Begun Stage = "begun"
	// Arrived means that only its manifest is missing.
	Arrived   Stage = "arrived"
	Delivered Stage = "delivered"
	// Held means that it waits for an operator.
	Held Stage = "held"
)

const (
	// stallLimit is less than the silence after which a process loses its lease.
	stallLimit = 2 * time.Second
	// recordTimeout is for a write to the record, which must not share the end of the try that it tells of.
	recordTimeout = 10 * time.Second
)

// Progress is what one try leaves for the next, which may be another process's.
type Progress struct {
	Stage Stage
	// Token names the latest try that began, and Draft is its temporary file at the receiver, if it has one.
	Token, Draft string
	// Manifest describes what that try sent.
	Manifest *Manifest
}

// record keeps a delivery's progress.
type record interface {
	// begin takes a file that is owed. Unless it succeeds, nothing may be sent.
	begin(ctx context.Context, p Progress) error
	// note stores what has become of the try.
	note(ctx context.Context, p Progress) error
	// confirm fails if another process, or an operator, has taken the file from the try.
	confirm(ctx context.Context, p Progress) error
}

// unrecorded is the record of a delivery that ends with its process.
type unrecorded struct{}

func (unrecorded) begin(context.Context, Progress) error   { return nil }
func (unrecorded) note(context.Context, Progress) error    { return nil }
func (unrecorded) confirm(context.Context, Progress) error { return nil }

// delivery is one file on its way.
type delivery struct {
	Progress
	batch  *Batch
	record record
	// unsaved means that the record lacks the latest stage.
	unsaved bool

	mu sync.Mutex
	// awakeAt is when the try was last seen to be running.
	awakeAt time.Time
}

// doubt is why it cannot be known whether the receiver has a file.
type doubt struct{ cause string }

func (d doubt) Error() string { return "the receiver may have the file: " + d.cause }

func doubtf(format string, args ...any) error {
	return backoff.Permanent(doubt{fmt.Sprintf(format, args...)})
}

func inDoubt(err error) bool {
	_, is := errors.AsType[doubt](err)
	return is
}

func newToken() string { return strings.ToLower(rand.Text()[:12]) }

func (d *delivery) try(ctx context.Context, to Destination, timeout time.Duration) error {
	within, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := to.put(within, d)
	if err != nil && !inDoubt(err) && within.Err() != nil && ctx.Err() == nil {
		return fmt.Errorf("it took longer than export.timeout, %s", timeout)
	}
	return err
}

// begin comes before the receiver can have any of the file.
func (d *delivery) begin(ctx context.Context, draft string) error {
	d.Progress = Progress{Stage: Begun, Token: newToken(), Draft: draft, Manifest: &d.batch.Manifest}
	d.stalled()
	if err := d.record.begin(ctx, d.Progress); err != nil {
		return d.release(ctx, err) // the record may have taken it all the same
	}
	return nil
}

func (d *delivery) reach(ctx context.Context, stage Stage) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordTimeout)
	defer cancel()
	d.Stage = stage
	err := d.record.note(ctx, d.Progress)
	d.unsaved = err != nil
	return err
}

// release is for a try that certainly has not delivered. It returns the cause, if there is one.
func (d *delivery) release(ctx context.Context, cause error) error {
	if d.Stage != Begun {
		return cause
	}
	return cmp.Or(cause, d.reach(ctx, Owed))
}

// confirm comes before each thing that the receiver could act on. A process that was frozen may have lost the file meanwhile.
func (d *delivery) confirm(ctx context.Context) error {
	for d.stalled() {
		if err := d.record.confirm(ctx, Progress{Token: d.Token}); err != nil {
			return err
		}
	}
	return nil
}

// stalled reports whether its last call was long ago.
func (d *delivery) stalled() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	last := d.awakeAt
	d.awakeAt = time.Now()
	return d.awakeAt.Sub(last) > stallLimit
}

// content is a file's bytes. Its size lets SFTP write several pieces at once.
type content interface {
	io.Reader
	Size() int64
}

// guarded is a batch that gives no more bytes once its try has lost the file.
type guarded struct {
	confirm func() error

	mu    sync.Mutex
	batch *io.SectionReader
	// closed is set once the try is over, since net/http may read on after that.
	closed bool
}

func (d *delivery) content(ctx context.Context) *guarded {
	return &guarded{batch: d.batch.Reader(), confirm: func() error { return d.confirm(ctx) }}
}

func (g *guarded) Size() int64 { return g.batch.Size() }

func (g *guarded) Read(into []byte) (int, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed {
		return 0, io.ErrClosedPipe
	}
	count, err := g.batch.Read(into)
	if count == 0 {
		return 0, err
	}
	if lost := g.confirm(); lost != nil {
		_, _ = g.batch.Seek(-int64(count), io.SeekCurrent)
		return 0, lost
	}
	return count, err
}

// finish ends the reading, and reports whether all bytes were given.
func (g *guarded) finish() (whole bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closed = true
	given, _ := g.batch.Seek(0, io.SeekCurrent)
	return given == g.batch.Size()
}
