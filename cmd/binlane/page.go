package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/platform/mysqlerr"
	"github.com/binlane/binlane/internal/report/admin"
	"github.com/binlane/binlane/internal/report/status"
)

// pageResult says where the web page is served, and what opens it.
type pageResult struct {
	Token string     `json:"token"`
	Links []pageLink `json:"links"`
}

type pageLink struct {
	URL string `json:"url"`
	// Process is nil if none is known to be alive. The link is then to admin.listen.
	Process *status.Process `json:"process"`
}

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

func (a *app) pageCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "page", Short: "Print the web page's address, with the token that shows row values", Args: cobra.NoArgs}
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx, cancel := context.WithTimeout(cmd.Context(), openTimeout)
		defer cancel()
		return a.withAnyPipeline(func(p *pipeline) error {
			if set := p.config.Admin.Token; set != "" {
				return out.print(p.pageLinks(ctx, set))
			}
			if err := p.token.Read(ctx); err != nil {
				return p.explainToken(err)
			}
			return out.print(p.pageLinks(ctx, p.token.Known()))
		})
	}
	cmd.AddCommand(a.replaceTokenCommand())
	return cmd
}

func (a *app) replaceTokenCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "replace-token", Short: "Make a new token, so that earlier links stop working, and print the address", Args: cobra.NoArgs}
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx, cancel := context.WithTimeout(cmd.Context(), openTimeout)
		defer cancel()
		return a.withAnyPipeline(func(p *pipeline) error {
			if p.config.Admin.Token != "" {
				return usagef("the token is admin.token, which binlane did not make: change it there, and restart each process")
			}
			// With a wrong name this must fail, or the token that was meant would go on working unnoticed.
			err := p.token.Read(ctx)
			if err == nil {
				err = p.token.Replace(ctx)
			}
			if err != nil {
				return p.explainToken(err)
			}
			return out.print(p.pageLinks(ctx, p.token.Known()))
		})
	}
	return cmd
}

func (p *pipeline) explainToken(err error) error {
	if errors.Is(err, admin.ErrNoToken) || mysqlerr.Is(err, mysqlerr.UnknownSchema, mysqlerr.UnknownTable) {
		return fmt.Errorf("schema %s has no token for pipeline %q: binlane run of this release makes one when it starts without admin.token, "+
			"so start or restart it, or correct name and state.schema", p.config.State.Schema, p.config.Name)
	}
	return p.explainState(err)
}

// pageLinks does without the state if it must, since the page is most wanted during an outage.
func (p *pipeline) pageLinks(ctx context.Context, token string) pageResult {
	const loopback = "127.0.0.1"
	live, err := status.LiveProcesses(ctx, p.stateDB, p.config.Name)
	if err != nil {
		p.log.Warn().Msg("cannot read which processes run, so the link is to admin.listen: " + p.explainState(err).Error())
	}
	if len(live) == 0 {
		return pageResult{token, []pageLink{{URL: admin.Link(p.config.Admin.Listen, loopback, token)}}}
	}
	r := pageResult{Token: token}
	here, _ := os.Hostname() // without it, links name each process's host
	for _, process := range live {
		host := process.Host
		if host == here {
			host = loopback // a container's name means nothing outside it, and a forwarded port is on loopback
		}
		r.Links = append(r.Links, pageLink{admin.Link(process.Admin, host, token), &process})
	}
	return r
}
