package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

// Command is the name of a tool, which begins its error messages.
type Command string

// Run gives body a context that ends at Ctrl-C or SIGTERM, and exits with status 1 if body fails.
func (c Command) Run(body func(context.Context) error) {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	err := body(ctx)
	if err != nil && ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	stop()
	if err != nil {
		c.exit(1, err)
	}
}

// Refuse exits with status 2, for a wrong command line.
func (c Command) Refuse(err error) { c.exit(2, err) }

func (c Command) exit(status int, err error) {
	fmt.Fprintf(os.Stderr, "%s: %v\n", c, err)
	os.Exit(status)
}
