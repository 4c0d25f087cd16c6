package export

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func TestAReceiverThatCollectsClosedFilesSeesOnlyTheFile(t *testing.T) {
	t.Parallel()
	server := stacktest.OwnSSH(t)
	watcher, err := unix.InotifyInit1(unix.IN_NONBLOCK)
	must(t, err)
	defer func() { _ = unix.Close(watcher) }()
	_, err = unix.InotifyAddWatch(watcher, server.Home, unix.IN_CLOSE_WRITE)
	must(t, err)

	b, _ := batchOf(t, "rent")
	out := "sftp://" + server.User + "@" + server.Addr() + "/~/a.csv"
	s := SFTP{KnownHostsFile: knowing(t, server.Addr(), server.HostKeys[0]), KeyFile: server.KeyFile, Direct: true, NoManifest: true}
	must(t, probe(t, out, s))
	_, err = deliver(t, b, out, Settings{SFTP: s}, false)
	must(t, err)

	events := make([]byte, 4096)
	size, err := unix.Read(watcher, events)
	must(t, err)
	var closed []string
	for events = events[:size]; len(events) > 0; {
		end := unix.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(events[12:]))
		closed = append(closed, string(bytes.TrimRight(events[unix.SizeofInotifyEvent:end], "\x00")))
		events = events[end:]
	}
	if !slices.Equal(closed, []string{"a.csv"}) {
		t.Errorf("the receiver saw %q closed", closed)
	}
}
