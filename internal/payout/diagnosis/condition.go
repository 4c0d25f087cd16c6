// Package diagnosis names and words each condition that keeps a pipeline's transfers back, with its fix.
// The log, status, trace, check and the commands all take their text from here.
//
// Invariants:
//   - It does no I/O. The caller has read the facts.
//   - A Detail and an Advice hold no row value. Only a Choice, and a command for a destination, do.
//   - Names are in status's JSON, in metrics and in stored heartbeats, so none is ever changed.
package diagnosis

import (
	"regexp"
	"strings"
	"time"
)

// Condition is one thing that keeps transfers back. As an error, it gives its detail and its fix.
type Condition struct {
	Name Name
	// Destination is empty unless only the calls to that destination are kept back.
	Destination string
	Detail      string
	// Advice is the part of the fix that no command does. It may be empty.
	Advice   string
	Commands []Command
	// Until is when it ends by itself, or zero.
	Until time.Time
}

// Command is a run of binlane that helps to end a condition.
type Command struct {
	// When says when or why to run it.
	When string
	Args []string
}

// Fix returns a bare command if that is all there is to do, and otherwise a sentence.
func (c *Condition) Fix() string {
	if c.Advice == "" && len(c.Commands) == 1 {
		return c.Commands[0].line()
	}
	return c.Steps()
}

func (c *Condition) Error() string { return c.Detail + "; " + c.Steps() }

// Steps returns the fix as a sentence.
func (c *Condition) Steps() string {
	var steps []string
	if c.Advice != "" {
		steps = append(steps, c.Advice)
	}
	for _, command := range c.Commands {
		steps = append(steps, command.When+", run "+command.line())
	}
	return strings.Join(steps, "; ")
}

const destinationFlag = "--destination"

func (c Command) line() string {
	words := []string{"binlane"}
	for _, arg := range c.Args {
		words = append(words, quote(arg))
	}
	return strings.Join(words, " ")
}

var (
	bare     = regexp.MustCompile(`^\w[\w.:@+-]*$`)
	quotable = regexp.MustCompile(`^[\pL\pN][\pL\pN _.:@+/#&()-]*$`)
)

// ShellWord returns a row's text as one word that any shell leaves alone, or else the placeholder.
func ShellWord(text, placeholder string) string {
	switch {
	case bare.MatchString(text):
		return text
	case quotable.MatchString(text):
		return "'" + text + "'"
	}
	return placeholder
}
