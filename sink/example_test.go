package sink_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/sink"
)

// This example sends three messages, of which those with one key keep their order. KAFKA_BROKER is
// an address such as "127.0.0.1:9092", and KAFKA_TOPIC names a topic there that has three partitions.
func Example() {
	ctx := context.Background()
	transport := &kafka.Transport{}
	defer transport.CloseIdleConnections()
	s := sink.New(sink.Config{
		Client:     &kafka.Client{Addr: kafka.TCP(os.Getenv("KAFKA_BROKER")), Transport: transport},
		Topic:      os.Getenv("KAFKA_TOPIC"),
		Partitions: 3,
		// The sink tries again for ever, so only this tells of a broker that is down.
		Trouble: func(err error) {
			if err != nil {
				log.Print(err)
			}
		},
	})
	defer s.Close()

	for _, message := range []sink.Message{
		{Key: []byte("kim"), Value: []byte("ordered")},
		{Key: []byte("lee"), Value: []byte("ordered")},
		{Key: []byte("kim"), Value: []byte("paid")},
	} {
		if err := s.Send(ctx, message); err != nil {
			log.Fatal(err)
		}
	}
	if err := s.Flush(ctx); err != nil {
		log.Fatal(err)
	}
	fmt.Println(s.Acknowledged(), "messages are on all in-sync replicas")
	// It prints:
	//   3 messages are on all in-sync replicas
}
