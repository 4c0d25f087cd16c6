package broker

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// largestAnswer is more than the largest request that a broker takes by default, and so than any batch of records.
const largestAnswer = 128 << 20

// ErrAnswer means that a broker has broken the protocol.
var ErrAnswer = errors.New("the broker's answer is not what was asked for")

// Ask makes a request that kafka-go lacks, or has only in too old a version. The request's version is the newest that
// will do. The broker gets its own newest if that is older, and the answer says which it was.
func Ask[Answer kmsg.Response, Request any, Pointer interface {
	*Request
	kmsg.Request
}](ctx context.Context, t *Transport, to Place, request Pointer) (answer Answer, err error) {
	// Several brokers may be asked at once, each in its version.
	fresh := func() kmsg.Request { return Pointer(new(*request)) }
	heard, err := t.send(ctx, to, question{protocol.ApiKey(request.Key()), fresh})
	if err == nil {
		r, _ := heard.(reply)
		answer, _ = r.Response.(Answer)
	}
	return answer, err
}

// question and reply take kmsg's messages the way of kafka-go's.
type (
	question struct {
		kind  protocol.ApiKey
		fresh func() kmsg.Request
	}
	reply struct{ kmsg.Response }
)

func (q question) ApiKey() protocol.ApiKey { return q.kind } //nolint:revive // the library's spelling

func (r reply) ApiKey() protocol.ApiKey { return protocol.ApiKey(r.Key()) } //nolint:revive // the library's spelling

func (q question) ask(c *conn) (kafka.Response, error) {
	const correlation = 0 // kafka-go counts from 1
	request := q.fresh()
	request.SetVersion(min(request.GetVersion(), c.newest[q.kind]))
	if _, err := c.wire.Write(kmsg.NewRequestFormatter(kmsg.FormatterClientID(ClientID)).AppendRequest(nil, request, correlation)); err != nil {
		return nil, err
	}
	var header struct{ Size, Correlation int32 }
	if err := binary.Read(c.wire, binary.BigEndian, &header); err != nil {
		return nil, err
	}
	if header.Correlation != correlation || header.Size <= 4 || header.Size > largestAnswer {
		return nil, ErrAnswer
	}
	body := make([]byte, header.Size-4)
	if _, err := io.ReadFull(c.wire, body); err != nil {
		return nil, err
	}
	if request.IsFlexible() {
		if body[0] != 0 { // the header's count of tagged fields, of which Kafka defines none
			return nil, ErrAnswer
		}
		body = body[1:]
	}
	response := request.ResponseKind()
	if err := response.ReadFrom(body); err != nil {
		return nil, fmt.Errorf("%w (%w)", ErrAnswer, err)
	}
	return reply{response}, nil
}
