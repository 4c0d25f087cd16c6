// Package demo runs the real binlane against a real MySQL and a stand-in bank,
// kills it on the way, and judges the result from the bank's own books.
package demo

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

const mostTransfers = 100_000

type options struct {
	apacheKafka, stays bool
	transfers, users   int
}

// Main is the command: it reads the flags, and exits if it fails.
func Main() {
	var o options
	flag.BoolVar(&o.apacheKafka, "kafka", false, "use Apache Kafka in place of the in-process broker")
	flag.BoolVar(&o.stays, "stay", false, "keep running afterwards, with transfers coming in, to look at the web page")
	flag.IntVar(&o.transfers, "transfers", 4000, "how many transfers fall due at once")
	flag.IntVar(&o.users, "users", 200, "how many users they belong to")
	flag.Parse()
	if flag.NArg() > 0 || o.users < 1 || o.users > o.transfers || o.transfers > mostTransfers {
		fmt.Fprintf(os.Stderr, "demo: give only flags, with 1 <= -users <= -transfers <= %d\n", mostTransfers)
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	err := run(ctx, o, newScreen(os.Stdout))
	if err != nil && ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}
