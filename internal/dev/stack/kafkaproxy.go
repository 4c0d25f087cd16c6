package stack

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Imitation is how a [KafkaProxy] differs from its broker. The zero value is no difference.
type Imitation struct {
	// MetadataDelay is added to each request for metadata, as on a large shared cluster.
	MetadataDelay time.Duration
	// CodecRefusal, unless it is 0, is the error for a compressed batch. Event Hubs gives 43 for LZ4.
	CodecRefusal int16
	// SessionLife, unless it is 0, takes any SASL PLAIN account, and hangs up on the first request that comes
	// so long after it, as connections.max.reauth.ms has a broker do.
	SessionLife time.Duration
	// NoJoins answers each request to join a group as a coordinator does that is still loading.
	NoJoins bool
	// Newest lowers the newest versions of requests, as an older broker has them.
	Newest map[kmsg.Key]int16
}

// KafkaProxy stands before a plaintext broker, and gives its own address wherever that names itself.
// Before a broker of a [KafkaCluster], let the broker's [Proxy] lead to it. Its methods are safe for concurrent use.
type KafkaProxy struct {
	// These count requests: for all topics' metadata, those that let a topic be created, and those refused for a codec or an ended session.
	AllTopics, Creating, Compressed, Expired atomic.Int64

	target    string
	port      int
	imitation atomic.Pointer[Imitation]
	stop      context.CancelFunc
	workers   sync.WaitGroup
}

// StartKafkaProxy listens on a free port of 127.0.0.1, and leads to target.
func StartKafkaProxy(target string, imitation Imitation) (*KafkaProxy, error) {
	port, err := FreePort()
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", address(port))
	if err != nil {
		return nil, fmt.Errorf("start a proxy for Kafka: %w", err)
	}
	ctx, stop := context.WithCancel(context.Background())
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	p := &KafkaProxy{target: target, port: port, stop: stop}
	p.Imitate(imitation)
	p.workers.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			p.workers.Go(func() { p.serve(ctx, client) })
		}
	})
	return p, nil
}

// Addr returns the proxy's address, as "127.0.0.1:port".
func (p *KafkaProxy) Addr() string { return address(p.port) }

// Imitate holds from the next request on.
func (p *KafkaProxy) Imitate(imitation Imitation) { p.imitation.Store(&imitation) }

// Close ends the proxy and its connections.
func (p *KafkaProxy) Close() error {
	p.stop()
	p.workers.Wait()
	return nil
}

// kafkaSession is one client's connection. As a broker does, it takes one request at a time.
type kafkaSession struct {
	*KafkaProxy
	server net.Conn
	ends   time.Time
}

func (p *KafkaProxy) serve(ctx context.Context, client net.Conn) {
	defer client.Close()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", p.target)
	if err != nil {
		return
	}
	defer server.Close()
	defer context.AfterFunc(ctx, func() { _ = errors.Join(client.Close(), server.Close()) })()
	s := kafkaSession{KafkaProxy: p, server: server}
	for err == nil {
		var frame []byte
		if frame, err = readFrame(client); err == nil {
			frame, err = s.answer(frame)
		}
		if err == nil {
			err = writeFrame(client, frame)
		}
	}
}

func (s *kafkaSession) answer(frame []byte) ([]byte, error) {
	if !s.ends.IsZero() && time.Now().After(s.ends) {
		s.Expired.Add(1)
		return nil, io.EOF
	}
	request, err := parseRequest(frame)
	if err != nil {
		return nil, err
	}
	imitation, response := s.imitation.Load(), request.ResponseKind()
	header := slices.Clone(frame[4:8]) // the correlation id
	if request.IsFlexible() && request.Key() != int16(kmsg.ApiVersions) {
		header = append(header, 0) // no tagged fields
	}
	if s.intercept(imitation, request, response) {
		return response.AppendTo(header), nil
	}
	if err := writeFrame(s.server, frame); err != nil {
		return nil, err
	}
	frame, err = readFrame(s.server)
	edited := slices.Contains([]kmsg.Key{kmsg.Metadata, kmsg.FindCoordinator, kmsg.ApiVersions}, kmsg.Key(request.Key()))
	if err != nil || !edited || response.ReadFrom(frame[len(header):]) != nil {
		return frame, err
	}
	s.edit(imitation, response)
	return response.AppendTo(header), nil
}

// intercept reports whether it has filled the response in, so that the broker is not asked.
func (s *kafkaSession) intercept(imitation *Imitation, request kmsg.Request, response kmsg.Response) bool {
	switch r := request.(type) {
	case *kmsg.MetadataRequest:
		if r.Topics == nil {
			s.AllTopics.Add(1)
		}
		if len(r.Topics) > 0 && (r.AllowAutoTopicCreation || r.Version < 4) {
			s.Creating.Add(1)
		}
		time.Sleep(imitation.MetadataDelay)
	case *kmsg.ProduceRequest:
		const codecAt, codecBits = 22, 7
		batch := r.Topics[0].Partitions[0]
		if refusal, _ := response.(*kmsg.ProduceResponse); imitation.CodecRefusal != 0 && batch.Records[codecAt]&codecBits != 0 {
			s.Compressed.Add(1)
			refusal.Topics = []kmsg.ProduceResponseTopic{{
				Topic: r.Topics[0].Topic, Partitions: []kmsg.ProduceResponseTopicPartition{{Partition: batch.Partition, ErrorCode: imitation.CodecRefusal}},
			}}
			return true
		}
	case *kmsg.JoinGroupRequest:
		if refusal, _ := response.(*kmsg.JoinGroupResponse); imitation.NoJoins {
			refusal.ErrorCode = kerr.CoordinatorLoadInProgress.Code
			return true
		}
	case *kmsg.SASLHandshakeRequest:
		return imitation.SessionLife > 0
	case *kmsg.SASLAuthenticateRequest:
		if welcome, _ := response.(*kmsg.SASLAuthenticateResponse); imitation.SessionLife > 0 {
			welcome.SessionLifetimeMillis, s.ends = imitation.SessionLife.Milliseconds(), time.Now().Add(imitation.SessionLife)
			return true
		}
	}
	return false
}

func (s *kafkaSession) edit(imitation *Imitation, response kmsg.Response) {
	own := func(port *int32) {
		if address(int(*port)) == s.target {
			*port = int32(s.port)
		}
	}
	switch r := response.(type) {
	case *kmsg.MetadataResponse:
		for i := range r.Brokers {
			own(&r.Brokers[i].Port)
		}
	case *kmsg.FindCoordinatorResponse:
		own(&r.Port)
		for i := range r.Coordinators {
			own(&r.Coordinators[i].Port)
		}
	case *kmsg.ApiVersionsResponse:
		for i, api := range r.ApiKeys {
			if newest, lowered := imitation.Newest[kmsg.Key(api.ApiKey)]; lowered {
				r.ApiKeys[i].MaxVersion = newest
			}
		}
	}
}

func parseRequest(frame []byte) (kmsg.Request, error) {
	reader := kbin.Reader{Src: frame}
	request := kmsg.RequestForKey(reader.Int16())
	if request == nil {
		return nil, errors.ErrUnsupported
	}
	request.SetVersion(reader.Int16())
	reader.Int32()          // the correlation id
	reader.NullableString() // the client's
	if request.IsFlexible() {
		kmsg.SkipTags(&reader)
	}
	return request, request.ReadFrom(reader.Src)
}

func readFrame(from io.Reader) ([]byte, error) {
	var size uint32
	if err := binary.Read(from, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	frame := make([]byte, size)
	_, err := io.ReadFull(from, frame)
	return frame, err
}

func writeFrame(to io.Writer, frame []byte) error {
	_, err := (&net.Buffers{binary.BigEndian.AppendUint32(nil, uint32(len(frame))), frame}).WriteTo(to)
	return err
}
