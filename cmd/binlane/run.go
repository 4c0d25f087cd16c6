package main

import (
	"net"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/app"
	"github.com/binlane/binlane/internal/config"
)

// serviceCommand makes a command that runs until it is told to stop.
func (c *cli) serviceCommand(name string, mode app.Mode, short string) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, Annotations: map[string]string{longRunning: "true"}}
	service := app.Service{Mode: mode}
	var paused bool
	cmd.Flags().StringVar(&service.Listen, "listen", "", "the admin `address` of this process, in place of admin.listen")
	if mode == app.All || mode == app.OnlyConsume {
		cmd.Flags().BoolVar(&paused, "paused", false, "pause the whole pipeline first, until binlane resume")
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if _, _, err := net.SplitHostPort(service.Listen); service.Listen != "" && err != nil {
			return app.Usagef("--listen is %q: write host:port, such as 127.0.0.1:7071", service.Listen)
		}
		if paused {
			service.PausedBy = currentUser()
		}
		c.serving = true
		edition, err := config.Read(c.configPath, false)
		if err != nil {
			return app.UsageError{Err: err}
		}
		service.Edition, service.Reloads = edition, c.reloads
		return app.Run(cmd.Context(), app.Options{Config: edition.Config, Version: version(), Log: c.log}, service)
	}
	return cmd
}
