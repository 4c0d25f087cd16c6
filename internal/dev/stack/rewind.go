package stack

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sync/errgroup"
)

// A Rewind kills servers, takes their data back to an earlier moment, and starts them again. It works once.
type Rewind func(context.Context) error

func (s *server) local() (*localHost, error) {
	local, is := s.host.(*localHost)
	if !is {
		return nil, fmt.Errorf("the files of %s are out of reach in Docker: install micromamba", s.name)
	}
	return local, nil
}

// Backup copies the running server's files, its binlog too, as a snapshot of its disk would.
func (m *MySQL) Backup() (Rewind, error) {
	local, err := m.server.local()
	if err != nil {
		return nil, err
	}
	data, backup := local.folder.path("data"), local.folder.path(uniqueName("backup"))
	if err := local.process.Signal(syscall.SIGSTOP); err != nil {
		return nil, err
	}
	if err := errors.Join(os.CopyFS(backup, withoutSockets{os.DirFS(data)}), local.process.Signal(syscall.SIGCONT)); err != nil {
		return nil, fmt.Errorf("back up %s: %w", m.server.name, err)
	}
	return func(ctx context.Context) error {
		if err := errors.Join(m.Kill(), os.RemoveAll(data), os.Rename(backup, data)); err != nil {
			return fmt.Errorf("restore %s: %w", m.server.name, err)
		}
		return m.Start(ctx)
	}, nil
}

// withoutSockets hides what cannot be copied.
type withoutSockets struct{ fs.FS }

func (w withoutSockets) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(w.FS, name)
	return slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return e.Type()&fs.ModeSocket != 0 }), err
}

// MarkLogs notes where the topics' logs end. Its Rewind has all the brokers lose what came later, as a power cut would.
// Each log must have one segment, and a replica on each broker.
func MarkLogs(brokers []*Kafka, topics ...string) (Rewind, error) {
	var folders []string
	for _, broker := range brokers {
		local, err := broker.server.local()
		if err != nil {
			return nil, err
		}
		folders = append(folders, local.folder.path("data"))
	}
	ends, err := logEnds(folders, topics)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context) (err error) {
		for _, broker := range brokers {
			err = errors.Join(err, broker.Kill())
		}
		for _, folder := range folders {
			for segment, size := range ends {
				err = errors.Join(err, os.Truncate(filepath.Join(folder, segment), size))
			}
		}
		if err != nil {
			return fmt.Errorf("cut Kafka's logs: %w", err)
		}
		var starts errgroup.Group // no node is ready before a majority runs
		for _, broker := range brokers {
			starts.Go(func() error { return broker.Start(ctx) })
		}
		return starts.Wait()
	}, nil
}

// logEnds returns each segment's size on the broker that has the least of it.
func logEnds(folders, topics []string) (map[string]int64, error) {
	ends := map[string]int64{}
	for _, topic := range topics {
		partitions, err := filepath.Glob(filepath.Join(folders[0], topic+"-[0-9]*"))
		if err != nil {
			return nil, err
		}
		for _, partition := range partitions {
			segment := filepath.Join(filepath.Base(partition), "00000000000000000000.log")
			var sizes []int64
			for _, folder := range folders {
				file, err := os.Stat(filepath.Join(folder, segment))
				if err != nil {
					return nil, err
				}
				sizes = append(sizes, file.Size())
			}
			ends[segment] = slices.Min(sizes)
		}
	}
	return ends, nil
}
