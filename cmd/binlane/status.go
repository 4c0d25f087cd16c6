package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/mattn/go-isatty"
	"github.com/spf13/cobra"
)

const watchEvery = 2 * time.Second

func (a *app) statusCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "status", Short: "Print the pipeline's checks, lag and backlog", Args: cobra.NoArgs}
	out := newPrinter(cmd)
	watch := cmd.Flags().Bool("watch", false, "print it again every two seconds, until a signal")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return a.withAnyPipeline(func(p *pipeline) error {
			if *watch {
				return p.watchStatus(cmd.Context(), out)
			}
			report, err := p.statusReport(cmd.Context())
			if err == nil {
				err = out.print(statusResult{report})
			}
			if err != nil || report.Healthy {
				return err
			}
			return fmt.Errorf("these checks found a problem: %s", strings.Join(statusResult{report}.problems(), ", "))
		})
	}
	return cmd
}

// watchStatus redraws a terminal. Anything else gets one report after another.
func (p *pipeline) watchStatus(ctx context.Context, out *printer) error {
	before := "\n"
	if out.json {
		before = ""
	} else if isatty.IsTerminal(os.Stdout.Fd()) {
		before = "\x1b[H\x1b[2J"
	}
	for tick := time.Tick(watchEvery); ; {
		if report, err := p.statusReport(ctx); err == nil {
			fmt.Print(before)
			if err := out.print(statusResult{report}); err != nil {
				return err
			}
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return nil
		}
	}
}
