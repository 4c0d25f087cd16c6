package topic

import (
	"context"
	"errors"
	"fmt"
)

// ErrReplaced means that the topic has its name still, but another id.
var ErrReplaced = errors.New("was deleted and made again")

// Verify returns ErrReplaced unless what a partition's leader answered before was about the
// topic with the id. It cannot tell if the id is empty, or the broker gives none.
func (t *Topic) Verify(ctx context.Context, id string, partition int) error {
	if id == "" {
		return nil
	}
	found, err := t.ID(ctx, partition)
	if found != "" && found != id {
		return fmt.Errorf("topic %s %w, which leaves a gap: run binlane sweep", t.Name, ErrReplaced)
	}
	return err
}

// ID returns the topic's id as a partition's leader has it, or "" if the broker gives none.
func (t *Topic) ID(ctx context.Context, partition int) (string, error) {
	id, err := t.Kafka.TopicID(ctx, t.Name, partition)
	if err != nil {
		return "", t.Kafka.Explain(ctx, fmt.Errorf("topic %s is not available: look at its brokers (%w)", t.Name, err))
	}
	return id, nil
}
