package demo

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/mattn/go-isatty"
)

// screen tells the story. On a terminal the progress line is redrawn in place.
type screen struct {
	out            io.Writer
	terminal       bool
	began, drawnAt time.Time
}

func newScreen(out *os.File) *screen {
	return &screen{out: out, terminal: isatty.IsTerminal(out.Fd()), began: time.Now()}
}

func (s *screen) say(format string, args ...any) {
	s.line(fmt.Sprintf(format, args...), "\n")
}

func (s *screen) progress(paid, total, inFlight int) {
	const width = 30
	filled := width * min(paid, total) / total
	text := fmt.Sprintf("  [%s%s] %d of %d paid, %d calls running", strings.Repeat("#", filled), strings.Repeat(".", width-filled), paid, total, inFlight)
	if s.terminal {
		s.line(text, "")
	} else if time.Since(s.drawnAt) >= 2*time.Second {
		s.drawnAt = time.Now()
		s.line(text, "\n")
	}
}

func (s *screen) line(text, end string) {
	erase := ""
	if s.terminal {
		erase = "\r\x1b[K"
	}
	_, _ = fmt.Fprintf(s.out, "%s%3.0fs  %s%s", erase, time.Since(s.began).Seconds(), text, end)
}
