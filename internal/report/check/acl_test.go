package check_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/report/check"
)

// An Apache Kafka with ACLs would take too long to start. The command's tests have one, for transfers.
func TestTheRoutesACLs(t *testing.T) {
	t.Parallel()
	f := routed(t, stacktest.MySQL(t))
	c, o := f.addFeed("(id INT PRIMARY KEY)"), f.addOutbox()
	f.exec("GRANT SELECT, UPDATE ON {name}.events TO {name}")
	write := func(topic string) kfake.ACL {
		return kfake.ACL{Resource: kmsg.ACLResourceTypeTopic, Name: topic, Pattern: kmsg.ACLResourcePatternTypeLiteral, Operation: kmsg.ACLOperationWrite, Allow: true}
	}
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, c.Topic), kfake.EnableSASL(), kfake.EnableACLs(),
		kfake.User("PLAIN", "binlane", password, write(c.Topic), write(o.Topic)))
	must(t, err)
	t.Cleanup(cluster.Close)
	f.Kafka = connect.NewSecuredKafka(cluster.ListenAddrs(), connect.Security{SASL: connect.SASL{Mechanism: connect.Plain, Username: "binlane", Password: password}})
	t.Cleanup(f.Kafka.Close)

	found := f.check().wantWrong("events: acls", "orders: acls")
	found.want("events: acls", check.Wrong, "lacks CREATE on topic", "'User:binlane' --operation CREATE --topic '"+o.Topic+"'")
	found.want("orders: topic", check.OK, "1 partitions")

	o.Topic = c.Topic // which is there, and can only be written
	f.check().want("events: acls", check.Advice, "lacks READ on topic", "--operation READ")

	o.Topic = "shop.{type}"
	f.addService("http://"+stacktest.ClosedAddress(t), nil)
	found = f.check().wantWrong("orders: acls")
	found.want("orders: acls", check.Wrong, "lacks READ on topic")
	found.want("events: topic", check.Unchecked, "--topic 'shop.' --resource-pattern-type prefixed")
}
