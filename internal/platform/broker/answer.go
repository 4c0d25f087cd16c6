package broker

import (
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"
)

// Refusal returns the error of a code in an answer, or nil for 0.
func Refusal(code int16) error {
	if code == 0 {
		return nil
	}
	return kafka.Error(code)
}

// fieldsOf returns an answer's struct. Both libraries name its fields as Kafka's protocol does, but have no type in common.
func fieldsOf(answer kafka.Response) reflect.Value {
	if r, isReply := answer.(reply); isReply {
		return reflect.ValueOf(r.Response).Elem()
	}
	return reflect.Indirect(reflect.ValueOf(answer))
}

// throttle returns how long the broker wants no more such requests.
func throttle(answer kafka.Response) time.Duration {
	if answer == nil {
		return 0 // records that asked for no acknowledgement
	}
	for field, value := range fieldsOf(answer).Fields() {
		if strings.HasPrefix(field.Name, "Throttle") {
			return time.Duration(value.Int()) * time.Millisecond
		}
	}
	return 0
}

// refuses reports whether an answer has one of the refusals, for the whole request or for a part.
func refuses(answer kafka.Response, refusals ...kafka.Error) bool {
	return answer != nil && holds(fieldsOf(answer), refusals)
}

func holds(part reflect.Value, refusals []kafka.Error) bool {
	for field, value := range part.Fields() {
		switch {
		case field.Name == "ErrorCode" && slices.Contains(refusals, kafka.Error(value.Int())):
			return true
		case value.Kind() == reflect.Slice && field.Type.Elem().Kind() == reflect.Struct:
			for i := range value.Len() {
				if holds(value.Index(i), refusals) {
					return true
				}
			}
		}
	}
	return false
}
