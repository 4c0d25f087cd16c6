package stack

import "context"

type progressKey struct{}

// WithProgress returns a context under which [StartMySQL] and [StartKafka]
// announce each slow, one-time step before they take it, with words such as
// "installing MySQL 8.4". report is called on the caller's goroutine.
func WithProgress(ctx context.Context, report func(step string)) context.Context {
	return context.WithValue(ctx, progressKey{}, report)
}

func announce(ctx context.Context, step string) {
	if report, ok := ctx.Value(progressKey{}).(func(string)); ok {
		report(step)
	}
}
