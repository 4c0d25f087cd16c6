package pipeline

import (
	"cmp"
	"context"
	"log/slog"

	"github.com/rs/zerolog"
	"github.com/tidwall/gjson"

	"github.com/binlane/binlane/internal/platform/logqueue"
)

var levels = map[zerolog.Level]slog.Level{zerolog.DebugLevel: slog.LevelDebug, zerolog.WarnLevel: slog.LevelWarn, zerolog.ErrorLevel: slog.LevelError}

// startLog returns a log that reaches the program's through a queue.
func startLog(to *slog.Logger) (log zerolog.Logger, flush func()) {
	to = cmp.Or(to, slog.Default())
	queue := logqueue.Start(slogWriter{to}, func(dropped int64) {
		to.Warn("log lines were dropped, because the logger was too slow", "lines", dropped)
	})
	least := zerolog.InfoLevel
	if to.Enabled(context.Background(), slog.LevelDebug) {
		least = zerolog.DebugLevel
	}
	return zerolog.New(queue).Level(least), queue.Flush
}

// slogWriter takes zerolog's lines.
type slogWriter struct{ to *slog.Logger }

func (w slogWriter) Write(line []byte) (int, error) {
	var (
		level      slog.Level
		message    string
		attributes []slog.Attr
	)
	for name, value := range gjson.ParseBytes(line).ForEach {
		switch {
		case name.Str == zerolog.MessageFieldName:
			message = value.Str
		case name.Str == zerolog.LevelFieldName:
			parsed, _ := zerolog.ParseLevel(value.Str)
			level = levels[parsed]
		case value.Type == gjson.Number && value.Num == float64(value.Int()):
			attributes = append(attributes, slog.Int64(name.Str, value.Int()))
		default:
			attributes = append(attributes, slog.Any(name.Str, value.Value()))
		}
	}
	w.to.LogAttrs(context.Background(), level, message, attributes...)
	return len(line), nil
}
