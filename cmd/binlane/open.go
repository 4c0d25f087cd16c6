package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/app"
	"github.com/binlane/binlane/internal/config"
)

// options reads the configuration.
func (c *cli) options() (app.Options, error) {
	loaded, err := config.Load(c.configPath)
	if err != nil {
		return app.Options{}, app.UsageError{Err: err}
	}
	return app.Options{Config: loaded, Version: version(), Log: c.log}, nil
}

func (c *cli) read(work func(*app.Reader) error) error {
	o, err := c.options()
	if err != nil {
		return err
	}
	return app.Read(o, work)
}

func (c *cli) steer(dryRun bool, work func(*app.Controller) error) error {
	o, err := c.options()
	if err != nil {
		return err
	}
	return app.Steer(o, dryRun, work)
}

// reads makes cmd print what work finds. It adds --json.
func (c *cli) reads(cmd *cobra.Command, work func(context.Context, *app.Reader) (result, error)) *cobra.Command {
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return c.read(func(pipeline *app.Reader) error { return out.conclude(work(cmd.Context(), pipeline)) })
	}
	return cmd
}

// steers makes cmd print what work does with the command's arguments. It adds --json and --dry-run.
func (c *cli) steers(cmd *cobra.Command, work func(context.Context, *app.Controller, []string) (result, error)) *cobra.Command {
	out, dryRun := newPrinter(cmd), dryRunFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return c.steer(*dryRun, func(pipeline *app.Controller) error { return out.conclude(work(cmd.Context(), pipeline, args)) })
	}
	return cmd
}
