package bench

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/binlane/binlane/internal/dev/rig"
)

const (
	packetHeader = 4
	// eventTypeAt is the place of an event's type in its packet, after the status and the time.
	eventTypeAt = packetHeader + 1 + 4
)

// receiveLog takes the binlog off the wire, and looks only at each event's type,
// until so many transactions have committed. The library's own reader would
// allocate for each event, and so be no floor. No event may fill a packet's 16 MB.
func (s *scene) receiveLog(ctx context.Context, from place, transactions int, committed func()) error {
	conn, err := client.ConnectWithContext(ctx, s.mysql.Addr(), "root", "", "", rig.Patience, func(conn *client.Conn) error {
		if s.tls {
			conn.UseSSL(true) // which verifies nothing
		}
		return nil
	})
	if err != nil {
		return err
	}
	socket := conn.Conn.Conn
	defer socket.Close()
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
	if _, err := conn.Execute("SET @source_binlog_checksum = 'CRC32'"); err != nil {
		return err
	}
	dump := binary.LittleEndian.AppendUint32(append(make([]byte, packetHeader), mysql.COM_BINLOG_DUMP), from.offset)
	dump = append(dump, 0, 0, 1, 0, 0, 0) // no flags, and server id 1
	conn.ResetSequence()
	if err := conn.WritePacket(append(dump, from.file...)); err != nil {
		return err
	}
	if err := awaitCommits(bufio.NewReaderSize(socket, 256<<10), transactions, committed); err != nil {
		return fmt.Errorf("receive the binlog: %w", err)
	}
	return nil
}

func awaitCommits(packets *bufio.Reader, transactions int, committed func()) error {
	for transactions > 0 {
		head, err := packets.Peek(eventTypeAt + 1)
		if err != nil {
			return err
		}
		if head[packetHeader] != mysql.OK_HEADER {
			return errors.New("the server ended the stream")
		}
		commits := replication.EventType(head[eventTypeAt]) == replication.XID_EVENT
		if _, err := packets.Discard(packetHeader + int(binary.LittleEndian.Uint32(head)&0xffffff)); err != nil {
			return err
		}
		if commits {
			transactions--
			committed()
		}
	}
	return nil
}

// floorTrial times the log from its first commit to its last, as a relay is timed by its records.
func (l *backlog) floorTrial(ctx context.Context, _ int) (sample, error) {
	if err := l.settle(ctx); err != nil {
		return nil, err
	}
	m, err := l.startMeter()
	if err != nil {
		return nil, err
	}
	var first time.Time
	err = l.receiveLog(ctx, l.start, l.transactions, func() {
		if first.IsZero() {
			first = time.Now()
		}
	})
	last := time.Now()
	if err != nil {
		return nil, err
	}
	measured, err := m.read(l.moved.count)
	measured.setSpan(l.moved.count, first, last)
	return measured, err
}
