package bench

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/binlane/binlane/internal/dev/rig"
	"github.com/binlane/binlane/internal/dev/stack"
)

var debeziumForm = recordForm{id: "after.id", user: "after.user_id", amount: "after.amount"}

// A peerTuning says how Debezium takes part in a work. Its value is the producer's compression.
type peerTuning string

const (
	withoutPeer peerTuning = ""
	forBacklogs peerTuning = "lz4" // as binlane compresses its large batches
	forLatency  peerTuning = "none"
)

// newDebezium makes the first start, and keeps a copy of the position and the layout that it saves.
func (s *scene) newDebezium(ctx context.Context, tuning peerTuning) (r relay, err error) {
	name := s.newName()
	if r, err = s.installDebezium(ctx, name, tuning, "no_data"); err != nil {
		return r, err
	}
	state, saved := filepath.Join(s.Folder, name), filepath.Join(s.Folder, name+"-saved")
	r.rewind = func(context.Context) error {
		return errors.Join(os.RemoveAll(state), os.CopyFS(state, os.DirFS(saved)))
	}
	if err := s.primeDebezium(ctx, r); err != nil {
		return r, fmt.Errorf("start Debezium: %w", err)
	}
	return r, os.CopyFS(saved, os.DirFS(state))
}

// installDebezium returns a relay that cannot rewind yet. Its state is in the folder of its name.
func (s *scene) installDebezium(ctx context.Context, name string, tuning peerTuning, snapshotMode string) (r relay, err error) {
	project, err := s.install(ctx, debeziumProject)
	if err != nil {
		return r, err
	}
	files, err := s.configureDebezium(name, filepath.Join(s.Folder, name), tuning, snapshotMode)
	if err != nil {
		return r, err
	}
	r = relay{name: debezium, form: debeziumForm, start: func() (rig.Process, error) {
		return s.startJava(project, append([]string{"org.apache.kafka.connect.cli.ConnectStandalone"}, files...)...)
	}}
	r.topic, err = s.newTopic(ctx, name+".bank.transfers")
	return r, err
}

// configureDebezium returns the paths of the worker's file and the connector's.
func (s *scene) configureDebezium(name, state string, tuning peerTuning, snapshotMode string) (paths []string, err error) {
	restPort, err := stack.FreePort()
	if err != nil {
		return nil, err
	}
	_, mysqlPort, err := net.SplitHostPort(s.mysql.Addr())
	if err != nil {
		return nil, err
	}
	values := map[string]string{
		"NAME": name, "STATE": state, "COMPRESSION": string(tuning), "SNAPSHOT_MODE": snapshotMode,
		"BROKER": s.broker.Addr(), "REST_PORT": strconv.Itoa(restPort), "MYSQL_PORT": mysqlPort,
	}
	values["SSL_MODE"] = "disabled"
	if s.tls {
		values["SSL_MODE"] = "required"
	}
	for _, file := range []string{"worker.properties", "connector.properties"} {
		text, err := peerFiles.ReadFile("peers/" + file)
		if err != nil {
			return nil, err
		}
		path := filepath.Join(s.Folder, name+"-"+file)
		if err := os.WriteFile(path, []byte(os.Expand(string(text), func(key string) string { return values[key] })), 0o600); err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, os.Mkdir(state, 0o700)
}

// primeDebezium gives it one change that is no move, since it saves a position only with a record.
func (s *scene) primeDebezium(ctx context.Context, r relay) error {
	first, err := r.start()
	if err != nil {
		return err
	}
	if err := rig.AwaitTrue(ctx, func() bool { return strings.Contains(first.Log(), "Connected to binlog") }, first); err != nil {
		return err
	}
	if err := s.app.exec(ctx, fmt.Sprintf("UPDATE bank.transfers SET status = 'CANCELLED' WHERE id = %d", spare.first)); err != nil {
		return err
	}
	if err := r.topic.await(ctx, offsets{}, 1, first); err != nil {
		return err
	}
	return first.Stop()
}
