package export

import (
	"context"
	"slices"
)

// begin gives a job without an account that of its former name, or a new one. A new one needs no Kafka,
// since a job that had not begun would owe no file, and so never be late.
func (r *Runner) begin(ctx context.Context) error {
	s := r.records()
	if a, err := s.account(ctx); a != nil || err != nil {
		return err
	}
	names, err := s.sendingTo(ctx, r.Job.receiver())
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(names, func(name string) bool { return !slices.Contains(r.Configured, name) }); i >= 0 {
		return r.inherit(ctx, names[i])
	}
	now, err := s.now(ctx)
	if err != nil {
		return err
	}
	skew, err := r.Ledger.Skew(ctx)
	if err != nil {
		return err
	}
	return s.create(ctx, r.Job.first(now).Since, now, skew, r.Job.receiver())
}

// inherit first has a round under the former name, since only that name's witness can tell of a restore.
func (r *Runner) inherit(ctx context.Context, name string) error {
	job, former := *r.Job, *r
	job.Name, former.Job = name, &job
	if _, err := former.open(ctx); err != nil {
		return err
	}
	r.Log.Info().Str("former", name).Msg("the job has the out and the states of one that the configuration lacks, so it goes on with that one's periods")
	return former.records().rename(ctx, r.Job.Name)
}
