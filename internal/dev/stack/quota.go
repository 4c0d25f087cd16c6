package stack

import (
	"context"

	"github.com/segmentio/kafka-go"
)

// SetQuota limits binlane, by its client id, on a cluster. The quota is as Kafka names it, such as
// consumer_byte_rate, and a limit of 0 lifts it. The brokers may take a moment more to apply it.
func SetQuota(ctx context.Context, broker, quota string, limit float64) error {
	transport := &kafka.Transport{}
	defer transport.CloseIdleConnections()
	client := &kafka.Client{Addr: kafka.TCP(broker), Transport: transport}
	answer, err := client.AlterClientQuotas(ctx, &kafka.AlterClientQuotasRequest{Entries: []kafka.AlterClientQuotaEntry{{
		Entities: []kafka.AlterClientQuotaEntity{{EntityType: "client-id", EntityName: "binlane"}},
		Ops:      []kafka.AlterClientQuotaOps{{Key: quota, Value: limit, Remove: limit == 0}},
	}}})
	if err != nil {
		return err
	}
	return answer.Entries[0].Error
}
