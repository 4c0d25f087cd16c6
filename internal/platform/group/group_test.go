package group_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/binlane/binlane/internal/platform/broker"
	"github.com/binlane/binlane/internal/platform/group"
)

func newCluster(t *testing.T) *kfake.Cluster {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(3))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	return cluster
}

// generations has a member stay in the group until ctx ends.
func generations(ctx context.Context, t *testing.T, cluster *kfake.Cluster, partitions int) <-chan group.Generation {
	transport := broker.New(broker.Config{Seeds: cluster.ListenAddrs()})
	m := &group.Member{Transport: transport, Group: "group", Topic: "payouts", SessionTimeout: time.Minute}
	joined, left := make(chan group.Generation, 100), make(chan struct{})
	t.Cleanup(func() { <-left })
	go func() {
		defer close(left)
		defer transport.Close()
		defer m.Leave(ctx)
		for ctx.Err() == nil {
			if generation, err := m.Join(ctx, partitions); err == nil {
				joined <- generation
				m.Stay(ctx, generation)
			}
		}
	}()
	return joined
}

// wantDescribed reads the members' subscriptions and assignments as another client does.
func wantDescribed(t *testing.T, cluster *kfake.Cluster, members int) {
	transport := broker.New(broker.Config{Seeds: cluster.ListenAddrs()})
	defer transport.Close()
	client := kafka.Client{Addr: kafka.TCP(cluster.ListenAddrs()...), Transport: transport}
	described, err := client.DescribeGroups(t.Context(), &kafka.DescribeGroupsRequest{GroupIDs: []string{"group"}})
	if err != nil || len(described.Groups[0].Members) != members || described.Groups[0].Members[0].MemberAssignments.Topics[0].Topic != "payouts" {
		t.Errorf("the group is described as %+v (%v)", described, err)
	}
}

func TestMembersShareTheMostPartitionsThatAnyNames(t *testing.T) {
	t.Parallel()
	cluster := newCluster(t)
	first := generations(t.Context(), t, cluster, 3)
	got := []string{fmt.Sprint((<-first).Partitions)}
	staying, leave := context.WithCancel(t.Context())
	second := generations(staying, t, cluster, 5)
	shares := []string{fmt.Sprint((<-first).Partitions), fmt.Sprint((<-second).Partitions)}
	slices.Sort(shares)
	wantDescribed(t, cluster, 2)
	leave()
	got = append(append(got, shares...), fmt.Sprint((<-first).Partitions))
	if want := []string{"[0 1 2]", "[0 2 4]", "[1 3]", "[0 1 2]"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestLostConnectionsEndNoGeneration(t *testing.T) {
	t.Parallel()
	cluster := newCluster(t)
	joined := generations(t.Context(), t, cluster, 1)
	<-joined
	beats, count := make(chan struct{}, 100), 0
	cluster.ControlKey(int16(kmsg.Heartbeat), func(kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		count++
		beats <- struct{}{}
		if count <= 4 { // more than one request's tries
			return nil, errors.New("hang up"), true
		}
		return nil, nil, false
	})
	for range 5 {
		<-beats
	}
	if len(joined) > 0 {
		t.Error("the member has joined again")
	}
}
