package faults

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/binlane/binlane/internal/dev/rig"
	"github.com/binlane/binlane/internal/dev/stack"
)

// sessionLife is how long a shared cluster's brokers let a connection go without a new login.
const sessionLife = 3 * time.Second

// guideGrants are those of docs/adopting.md, and of the routes. They do not show what a statement about another table runs.
const guideGrants = `GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO '%[1]s'; GRANT SELECT, UPDATE ON %[2]s.* TO '%[1]s';
	GRANT SELECT, UPDATE ON %[2]s_shop.* TO '%[1]s'; GRANT ALL ON %[2]s_state.* TO '%[1]s'`

// sharedCluster is the Kafka cluster as its owners might run it for many teams. It lasts until the rig's scope ends.
type sharedCluster struct {
	// silent takes connections, and says nothing.
	silent *stack.Proxy
	logins []*stack.KafkaProxy
}

func (h *harness) shareCluster() (c sharedCluster, err error) {
	if c.silent, err = h.StartProxy(h.kafka.Brokers[0].Addr()); err != nil {
		return c, err
	}
	c.silent.Stall()
	for i, broker := range h.kafka.Brokers {
		logins, err := stack.StartKafkaProxy(broker.Addr(), stack.Imitation{SessionLife: sessionLife})
		if err != nil {
			return c, err
		}
		c.logins = append(c.logins, logins)
		h.kafka.Proxies[i].Lead(logins.Addr())
		h.OnClose(func() error {
			h.kafka.Proxies[i].Lead(broker.Addr())
			return logins.Close()
		})
	}
	return c, nil
}

// expired counts the requests that came after their session's end.
func (c sharedCluster) expired() (count int) {
	for _, logins := range c.logins {
		count += int(logins.Expired.Load())
	}
	return count
}

// limitKafka sets quotas that the load exceeds.
func (f *fault) limitKafka(ctx context.Context) error {
	set := func(bytesPerSecond float64) error {
		return rig.Persist(ctx, "the quotas", func() error {
			if err := stack.SetQuota(ctx, f.kafka.Brokers[0].Addr(), "consumer_byte_rate", bytesPerSecond); err != nil {
				return err
			}
			return stack.SetQuota(ctx, f.kafka.Brokers[0].Addr(), "producer_byte_rate", bytesPerSecond)
		})
	}
	if err := set(10 << 10); err != nil {
		return err
	}
	f.meetLoad(ctx)
	f.last(ctx, time.Second, 8*time.Second)
	return set(0)
}

// checksum logs statements as pt-table-checksum does, for the transfers and for a table of the shop's.
func (f *fault) checksum(ctx context.Context) error {
	f.meetLoad(ctx)
	job := "CREATE SCHEMA IF NOT EXISTS tools; CREATE TABLE IF NOT EXISTS tools.sums (name VARCHAR(200) PRIMARY KEY, total BIGINT UNSIGNED); SET binlog_format = 'STATEMENT';"
	for _, table := range []string{f.table, f.shop.sql("{shop}.tracked")} {
		job += fmt.Sprintf("REPLACE INTO tools.sums SELECT '%s', BIT_XOR(CRC32(id)) FROM %[1]s WHERE id < 100;", table)
	}
	db, err := sql.Open("mysql", f.mysql.DSN()+"?multiStatements=true") // a session of its own, so that no other takes over its format
	if err != nil {
		return err
	}
	defer db.Close()
	return rig.Persist(ctx, "the checksums", func() error {
		_, err := db.ExecContext(ctx, job)
		return err
	})
}
