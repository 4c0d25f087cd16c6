// Package demo runs the real binlane against a real MySQL and a stand-in bank,
// kills it on the way, and judges the result from the bank's own history.
package demo

import (
	"context"
	"flag"
	"fmt"
	"os"

	"github.com/binlane/binlane/internal/dev/rig"
)

const (
	command rig.Command = "demo"

	mostTransfers = 100_000
)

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
		command.Refuse(fmt.Errorf("give only flags, with 1 <= -users <= -transfers <= %d", mostTransfers))
	}
	command.Run(func(ctx context.Context) error { return run(ctx, o, newScreen(os.Stdout)) })
}
