package faults

import (
	"context"
	"math/rand/v2"
	"slices"
)

// parts is a set of what faults strike or rely on. Two faults overlap only if theirs are disjoint.
type parts int

const (
	instancesPart parts = 1 << iota
	mysqlPart
	kafkaPart
	bankPart
	servicePart
	copyPart
	rabbitMQPart
	redisPart
	allParts parts = 1<<iota - 1
)

// A kind of fault has healed when strike returns.
type kind struct {
	name string
	// weight is its share of the faults beyond the first of each kind. Slow restarts have little.
	weight int
	takes  parts
	strike func(*fault, context.Context) error
}

// crash needs MySQL to count its doubts, and nothing else may cause one meanwhile.
var crash = kind{"kill -9", 6, instancesPart | mysqlPart | bankPart, (*fault).killInstance}

var kinds = []kind{
	crash,
	{"SIGSTOP", 4, instancesPart, (*fault).freezeInstance},
	{"SIGTERM", 4, instancesPart | mysqlPart, (*fault).restartInstance}, // without MySQL it rightly exits with 1
	{"MySQL restart", 1, mysqlPart, (*fault).restartMySQL},
	{"MySQL kill -9", 2, mysqlPart, (*fault).killMySQL},
	{"MySQL cut", 4, mysqlPart, (*fault).cutMySQL},
	{"MySQL stall", 2, mysqlPart, (*fault).stallMySQL},
	{"checksum job", 2, mysqlPart, (*fault).checksum},
	{"broker restart", 1, kafkaPart, (*fault).restartBroker},
	{"broker kill -9", 1, kafkaPart, (*fault).killBroker},
	{"leader change", 3, kafkaPart, (*fault).changeLeaders},
	{"Kafka cut", 3, kafkaPart, (*fault).cutKafka},
	{"Kafka stall", 2, kafkaPart, (*fault).stallKafka},
	{"Kafka quota", 2, kafkaPart, (*fault).limitKafka},
	{"bank cut", 3, bankPart, (*fault).cutBank},
	{"bank stall", 2, bankPart, (*fault).stallBank},
	{"bank closed", 1, bankPart, (*fault).closeBank},
	{"lost replies", 4, bankPart, (*fault).loseReplies},
	{"late replies", 4, bankPart, (*fault).delayReplies},
	{"replay", 3, mysqlPart, (*fault).replay},
	{"service down", 2, servicePart, (*fault).downService},
	{"copy down", 1, copyPart, (*fault).downCopy},
	{"copy stall", 1, copyPart, (*fault).stallCopy},
}

// allKinds are those of a run with losses.
var allKinds = append(slices.Clone(kinds),
	kind{"RabbitMQ kill -9", 1, rabbitMQPart, (*fault).killRabbitMQ},
	kind{"Redis kill -9", 2, redisPart, (*fault).killRedis},
	kind{"MySQL restore", 1, allParts, (*fault).restoreMySQL},
	kind{"lost Kafka log", 1, kafkaPart | mysqlPart, (*fault).loseLogs}, // its sweeps need MySQL
)

func (o options) kinds() []kind {
	if o.Losses {
		return allKinds
	}
	return kinds
}

// plan returns the run's faults. It ends with a crash, whose doubts are left for the verdict.
func plan(o options) []kind {
	random, count := rand.New(rand.NewPCG(o.Seed, 2)), o.Faults
	var chosen, weighted []kind
	for _, k := range o.kinds() {
		if k.name != crash.name {
			chosen = append(chosen, k)
		}
		for range k.weight {
			weighted = append(weighted, k)
		}
	}
	for len(chosen) < count-1 {
		chosen = append(chosen, weighted[random.IntN(len(weighted))])
	}
	random.Shuffle(len(chosen), func(i, j int) { chosen[i], chosen[j] = chosen[j], chosen[i] })
	return append(chosen[:count-1], crash)
}
