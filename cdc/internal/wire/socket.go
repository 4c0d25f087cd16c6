package wire

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"net"
	"time"

	protocol "github.com/go-mysql-org/go-mysql/mysql"
)

// socket is a connection with a buffer. The buffer lies beneath TLS, which hands over
// 16 KB at a time and so would hide whether the server has sent more.
type socket struct {
	net.Conn
	buffered *bufio.Reader
}

func newSocket(conn net.Conn, drained func()) *socket {
	return &socket{Conn: conn, buffered: bufio.NewReaderSize(&timedReader{from: conn, drained: drained}, bufferSize)}
}

func (s *socket) Read(into []byte) (int, error) { return s.buffered.Read(into) }

// offersTLS looks at the server's greeting, and leaves it unread. The library would
// hang up on a server without TLS, which counts that against this host.
func (s *socket) offersTLS() (bool, error) {
	header, err := s.buffered.Peek(packetHeaderSize)
	if err != nil {
		return false, err
	}
	size := int(binary.LittleEndian.Uint32(header)) & protocol.MaxPayloadLen
	packet, err := s.buffered.Peek(min(packetHeaderSize+size, bufferSize))
	if err != nil {
		return false, err
	}
	// The server's version ends in a zero. The connection's id, eight bytes of the challenge and a filler follow.
	const capabilitiesAt = 4 + 8 + 1
	_, rest, _ := bytes.Cut(packet[packetHeaderSize:], []byte{0})
	if len(rest) < capabilitiesAt+2 {
		return false, nil // it is a refusal, which the library reports
	}
	return uint32(binary.LittleEndian.Uint16(rest[capabilitiesAt:]))&protocol.CLIENT_SSL != 0, nil
}

// timedReader takes a read that did not fill its buffer for a sign that the next will have to wait.
type timedReader struct {
	from    net.Conn
	drained func()
	filled  bool
}

// Read has a deadline of its own, so that the time spent on an event does not count as silence.
func (r *timedReader) Read(into []byte) (int, error) {
	if !r.filled {
		r.drained()
	}
	if err := r.from.SetReadDeadline(time.Now().Add(StallAfter)); err != nil {
		return 0, err
	}
	count, err := r.from.Read(into)
	r.filled = count == len(into)
	return count, err
}
