package outbox

import (
	"errors"
	"slices"
	"strings"

	"github.com/binlane/binlane/internal/platform/topic"
)

// The placeholders of Config.Topic, which stand for a row's values of Columns.Type and Columns.Topic.
const (
	TypePlaceholder  = "{type}"
	TopicPlaceholder = "{topic}"
)

var (
	errNoType   = errors.New("it has no type, so it has no topic")
	errNoTopic  = errors.New("its value of columns.topic is empty, so it has no topic")
	errBadTopic = errors.New(`its values make no topic's name, which has at most 249 letters, digits, "_", "-" and "."`)
	errReserved = errors.New("its values lead to a topic that is Kafka's own, or another route's")
)

// FillTopic returns a configured topic with the same text for each of its placeholders.
func FillTopic(pattern, text string) string {
	return strings.NewReplacer(TypePlaceholder, text, TopicPlaceholder, text).Replace(pattern)
}

// topicOf takes a row's values of Columns.Type and Columns.Topic.
func (c *Config) topicOf(kind, chosen []byte) (string, error) {
	if c.OneTopic() {
		return c.Topic, nil
	}
	// A type is no pattern, though it may look like one.
	parts := strings.Split(c.Topic, TopicPlaceholder)
	for i, part := range parts {
		parts[i] = strings.ReplaceAll(part, TypePlaceholder, string(kind))
	}
	name := strings.Join(parts, string(chosen))
	switch {
	case len(kind) == 0 && strings.Contains(c.Topic, TypePlaceholder):
		return name, errNoType
	case len(chosen) == 0 && c.Columns.Topic != "":
		return name, errNoTopic
	case !topic.IsName(name):
		return name, errBadTopic
	case strings.HasPrefix(name, "__") || slices.Contains(c.Reserved, name):
		return name, errReserved
	}
	return name, nil
}
