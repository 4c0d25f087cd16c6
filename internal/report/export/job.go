package export

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/binlane/binlane/transfer"
)

// Job delivers a file for each period. Set its fields, then call Prepare.
type Job struct {
	Name string
	Schedule
	// LateAfter is how long past its time a file may be missing before that is a failure.
	LateAfter time.Duration
	Flags
	// States is nil for succeeded and rejected.
	States []transfer.State
	// Out is a file or a URL, with placeholders.
	Out      string
	Settings Settings

	// request has all but a period.
	request Request
}

var (
	placeholder = regexp.MustCompile(`\{[^{}]*\}`)
	// placeholders have the layouts in which a period's start is written. That of {period} is its name.
	placeholders = map[string]string{"{period}": "", "{date}": time.DateOnly, "{month}": "2006-01", "{hour}": "15", "{yyyy}": "2006", "{mm}": "01", "{dd}": "02"}
	// flagsAsKeys words a refusal of the command's flags for a job.
	flagsAsKeys = strings.NewReplacer("--no-header", "header", "--state", "state in states", "--", "")
)

// Prepare refuses a choice of format, columns and states that is wrong.
func (j *Job) Prepare(v Vocabulary) error {
	j.request = Request{Flags: j.Flags, States: j.States, Kept: true}
	if err := j.request.Prepare(v, j.Settings); err != nil {
		return errors.New(flagsAsKeys.Replace(err.Error()))
	}
	return nil
}

// CheckOut refuses an Out that is wrong whatever is on this machine.
func (j *Job) CheckOut() error {
	for _, found := range placeholder.FindAllString(j.Out, -1) {
		if _, known := placeholders[found]; !known {
			return fmt.Errorf("%.20s is no placeholder: use %s", found, strings.Join(slices.Sorted(maps.Keys(placeholders)), ", "))
		}
	}
	sample := time.Date(2027, 1, 2, 7, 0, 0, 0, time.UTC)
	name := func(wall time.Time) string { return j.outFor(wall.Format(periodNames[j.Unit])) }
	to, err := parseOut(name(sample), j.Settings, false)
	if _, hasKey := to.(upload); hasKey || err != nil {
		return err
	}
	for _, another := range []time.Time{sample.AddDate(1, 0, 0), sample.AddDate(0, 1, 0), sample.AddDate(0, 0, 1), j.step(sample)} {
		if j.from(another).Name != j.from(sample).Name && name(another) == name(sample) {
			return fmt.Errorf("two %ss would have one file: put {period} in its name", j.Unit)
		}
	}
	return nil
}

// outFor takes a period's name, which may be of another unit than the job has now.
func (j *Job) outFor(name string) string {
	var wall time.Time
	for _, layout := range periodNames {
		if read, err := time.Parse(layout, name); err == nil {
			wall = read
		}
	}
	return placeholder.ReplaceAllStringFunc(j.Out, func(found string) string {
		if layout := placeholders[found]; layout != "" {
			return wall.Format(layout)
		}
		return name
	})
}

// For returns the job's choices as a request for one period, with no destination.
func (j *Job) For(p Period) *Request {
	r := j.request
	r.Since, r.Until = p.Since, p.Until
	return &r
}

// Probe tries the destination of the next file without leaving anything there. Lasting tells what its error means.
func (j *Job) Probe(ctx context.Context) (found string, err error) {
	to, err := j.destination(j.first(time.Now()), false)
	if err != nil {
		return "", err
	}
	if found, err = to.probe(ctx); err != nil {
		return "", fmt.Errorf("%s: %w", to, err)
	}
	return to.String() + ": " + found, nil
}

// destination reads SFTP's files each time, so that a running job takes up new ones.
func (j *Job) destination(p Period, replace bool) (Destination, error) {
	to, err := ParseDestination(j.outFor(p.Name), j.Settings, replace)
	return to, backoff.Permanent(err)
}

// Fix names the commands that free a held period.
func (j *Job) Fix(period string) string {
	return fmt.Sprintf("ask the receiver, and run binlane export --job %s --period %s with --delivered once it has every line of the period, or with --again if it has none", j.Name, period)
}

// receiver is what a job is known by under another name. It is a digest, since Out may be secret.
func (j *Job) receiver() []byte {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q", j.Out, slices.Sorted(slices.Values(j.request.States))))
	return sum[:]
}

// WitnessGroup is the Kafka group that keeps a job's count of deliveries. It takes the pipeline's.
func (j *Job) WitnessGroup(group string) string { return group + ".export." + j.Name }
