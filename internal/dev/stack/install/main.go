// Install puts every server and application that the tests need into the user's cache.
// The tests would do that themselves, but this can run while they are still being compiled.
package main

import (
	"context"
	"io"
	"log"

	"golang.org/x/sync/errgroup"

	"github.com/binlane/binlane/internal/dev/stack"
)

func main() {
	ctx := context.Background()
	var installs errgroup.Group
	installs.Go(func() error { return closeAtOnce(stack.StartLightKafka(ctx)) })
	installs.Go(func() error { return closeAtOnce(stack.StartSSH(ctx)) })
	installs.Go(func() error {
		_, err := stack.Chromium(ctx)
		return err
	})
	installs.Go(func() error {
		_, err := stack.Faketime(ctx)
		return err
	})
	installs.Go(func() error {
		_, err := stack.Promtool(ctx)
		return err
	})
	installs.Go(func() error {
		_, err := stack.InstallHibernateApplication(ctx)
		return err
	})
	installs.Go(func() error {
		// These share micromamba's downloads, so they take turns.
		for _, version := range stack.Versions {
			if err := closeAtOnce(stack.StartMySQL(ctx, stack.MySQLOptions{Version: version, Light: true})); err != nil {
				return err
			}
		}
		if err := closeAtOnce(stack.StartRedis(ctx, stack.RedisOptions{})); err != nil {
			return err
		}
		if err := closeAtOnce(stack.StartRabbitMQ(ctx)); err != nil {
			return err
		}
		_, err := stack.GoReleaser(ctx)
		return err
	})
	if err := installs.Wait(); err != nil {
		log.Fatal(err)
	}
}

func closeAtOnce(server io.Closer, err error) error {
	if err != nil {
		return err
	}
	return server.Close()
}
