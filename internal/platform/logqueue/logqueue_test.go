package logqueue

import (
	"io"
	"testing"
	"testing/synctest"
	"time"
)

func TestALogThatIsNotReadCountsWhatItDropsAndLetsTheProcessEnd(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		const lines = mostQueuedLines + 100
		reader, writer := io.Pipe()
		var dropped int64
		queue := Start(writer, func(count int64) { dropped += count })
		go func() {
			<-queue.flushed
			_ = writer.Close()
		}()
		for range lines {
			_, _ = queue.Write([]byte("\n"))
		}
		began := time.Now()
		queue.Flush()
		if waited := time.Since(began); waited != flushPatience {
			t.Errorf("the end waited %s for a reader that had stopped", waited)
		}
		written, err := io.Copy(io.Discard, reader)
		if err != nil || dropped == 0 || written+dropped != lines {
			t.Errorf("of %d lines, %d were written and %d counted as dropped (%v)", lines, written, dropped, err)
		}
	})
}
