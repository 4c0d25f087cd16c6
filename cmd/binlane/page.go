package main

import (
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

func (a *cli) pageCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "page", Short: "Print the web page's address, with the token that shows row values", Args: cobra.NoArgs}
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return a.read(func(r *app.Reader) error {
			access, err := r.Page(cmd.Context())
			if err != nil {
				return err
			}
			return out.print(pageResult{access})
		})
	}
	cmd.AddCommand(a.replaceTokenCommand())
	return cmd
}

func (a *cli) replaceTokenCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "replace-token", Short: "Make a new token, so that earlier links stop working, and print the address", Args: cobra.NoArgs}
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return a.steer(false, func(c *app.Controller) error {
			access, err := c.ReplaceToken(cmd.Context())
			if err != nil {
				return err
			}
			return out.print(pageResult{access})
		})
	}
	return cmd
}
