package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/app"
	"github.com/binlane/binlane/internal/report/admin"
)

type pageResult struct{ admin.Access }

func (r pageResult) lines() (lines []string) {
	for _, link := range r.Links {
		served := "no process is known to serve it now"
		if link.Process != nil {
			served = link.Process.String()
		}
		lines = append(lines, link.URL+"\t"+served)
	}
	return lines
}

func (c *cli) pageCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "page", Short: "Print the web page's address, with the token that shows row values", Args: cobra.NoArgs}
	cmd.AddCommand(c.replaceTokenCommand())
	return c.reads(cmd, func(ctx context.Context, pipeline *app.Reader) (result, error) {
		access, err := pipeline.Page(ctx)
		return pageResult{access}, err
	})
}

func (c *cli) replaceTokenCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "replace-token", Short: "Make a new token, so that earlier links stop working, and print the address", Args: cobra.NoArgs}
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return c.steer(false, func(pipeline *app.Controller) error {
			access, err := pipeline.ReplaceToken(cmd.Context())
			return out.conclude(pageResult{access}, err)
		})
	}
	return cmd
}
