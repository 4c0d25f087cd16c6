package wire

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"strings"

	protocol "github.com/go-mysql-org/go-mysql/mysql"
)

const packetHeaderSize = 4

var errEnded = errors.New("the server ended the stream")

// packets reads one message at a time, which the protocol cuts into packets of 16 MB.
type packets struct {
	from     *bufio.Reader
	sequence byte
	left     int  // in the current packet
	more     bool // another packet belongs to this message
}

// begin starts on the next message, and returns the error that it holds in place of an event.
func (p *packets) begin() error {
	if err := p.nextPacket(); err != nil {
		return err
	}
	status, err := p.take(1)
	switch {
	case err != nil:
		return err
	case status[0] == protocol.OK_HEADER:
		return nil
	case status[0] == protocol.EOF_HEADER:
		return errEnded
	case status[0] != protocol.ERR_HEADER || p.left < len("..#HY000"):
		return errGarbled
	}
	text, err := p.take(p.left)
	if err != nil {
		return err
	}
	return &protocol.MyError{Code: binary.LittleEndian.Uint16(text), State: string(text[3:8]), Message: strings.ToValidUTF8(string(text[8:]), "?")}
}

func (p *packets) nextPacket() error {
	p.left = packetHeaderSize
	header, err := p.take(packetHeaderSize)
	if err != nil {
		return err
	}
	if header[3] != p.sequence {
		return errGarbled
	}
	p.sequence++
	p.left = int(binary.LittleEndian.Uint32(header)) & protocol.MaxPayloadLen
	p.more = p.left == protocol.MaxPayloadLen
	return nil
}

// take returns bytes of the current packet without copying them. They are valid until the next read.
func (p *packets) take(count int) ([]byte, error) {
	if count > p.left {
		return nil, errGarbled
	}
	taken, err := p.from.Peek(count)
	if err != nil {
		return nil, err
	}
	p.left -= count
	_, err = p.from.Discard(count)
	return taken, err
}

// Read gives the rest of the current message.
func (p *packets) Read(into []byte) (int, error) {
	for p.left == 0 {
		if !p.more {
			return 0, io.EOF
		}
		if err := p.nextPacket(); err != nil {
			return 0, err
		}
	}
	count, err := p.from.Read(into[:min(len(into), p.left)])
	p.left -= count
	return count, err
}

// end fails unless the whole message has been read.
func (p *packets) end() error {
	if p.left == 0 && p.more {
		if err := p.nextPacket(); err != nil {
			return err
		}
	}
	if p.left != 0 {
		return errGarbled
	}
	return nil
}
