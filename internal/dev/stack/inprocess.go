package stack

import (
	"fmt"
	"os"
	"sync"

	"github.com/twmb/franz-go/pkg/kfake"
)

// InProcessKafka is a broker inside this process that keeps its records in
// memory. It needs no install, but proves nothing about Apache Kafka.
type InProcessKafka struct {
	addr  string
	close func()
}

// StartInProcessKafka starts an empty broker, which does not create topics on first use.
func StartInProcessKafka() (*InProcessKafka, error) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		return nil, fmt.Errorf("start the in-process Kafka broker: %w", err)
	}
	return &InProcessKafka{addr: cluster.ListenAddrs()[0], close: sync.OnceFunc(cluster.Close)}, nil
}

// Addr returns the broker's address, as "127.0.0.1:port".
func (k *InProcessKafka) Addr() string { return k.addr }

// PID returns this process's id.
func (k *InProcessKafka) PID() int { return os.Getpid() }

// Close stops the broker and drops its records. Further calls do nothing.
func (k *InProcessKafka) Close() error {
	k.close()
	return nil
}
