package broker

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// largestAnswer is more than the largest request that a broker takes by default, and so than any batch of records.
	largestAnswer = 128 << 20
	// trustedSize is the most room that an answer is given before its bytes have come.
	trustedSize = 1 << 20
	// headerSize is of an answer's size, which does not count itself, and its request's number.
	headerSize = 4 + 4
)

var (
	// ErrAnswer means that a broker has broken the protocol.
	ErrAnswer = errors.New("the broker's answer is not what was asked for")
	// ErrNotKafka means that another kind of server has answered, or a listener that wants TLS.
	ErrNotKafka = errors.New("the answer is not in Kafka's protocol")
)

// receive reads the answer to the latest request into response, which has its version, and returns its bytes.
// kafka-go may decode them after that. It would make room for any length that they claim, which kmsg does not.
func (c *conn) receive(response kmsg.Response) ([]byte, error) {
	header, err := c.wire.Peek(headerSize)
	if err != nil {
		return nil, cutShort(err)
	}
	size := 4 + int64(binary.BigEndian.Uint32(header))
	if int32(binary.BigEndian.Uint32(header[4:])) != c.sent || size <= headerSize || size > largestAnswer {
		return nil, ErrNotKafka
	}
	frame := bytes.NewBuffer(make([]byte, 0, min(size, trustedSize)+bytes.MinRead))
	if _, err := io.CopyN(frame, c.wire, size); err != nil {
		return nil, cutShort(err)
	}
	body := frame.Bytes()[headerSize:]
	if response.IsFlexible() {
		if body[0] != 0 { // the header's count of tagged fields, of which Kafka defines none
			return nil, ErrAnswer
		}
		body = body[1:]
	}
	if err := response.ReadFrom(body); err != nil {
		return nil, fmt.Errorf("%w (%w)", ErrAnswer, err)
	}
	return frame.Bytes(), nil
}

func cutShort(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
