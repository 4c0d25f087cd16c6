package broker

import (
	"context"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/twmb/franz-go/pkg/kmsg"
)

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
	request := q.fresh()
	request.SetVersion(min(request.GetVersion(), c.newest[q.kind]))
	if _, err := c.wire.Write(kmsg.NewRequestFormatter(kmsg.FormatterClientID(ClientID)).AppendRequest(nil, request, c.sent)); err != nil {
		return nil, err
	}
	response := request.ResponseKind()
	if _, err := c.receive(response); err != nil {
		return nil, err
	}
	return reply{response}, nil
}
