package app

import (
	"github.com/binlane/binlane/internal/config"
	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/topic"
	"github.com/binlane/binlane/transfer"
)

// This file turns the configuration into the settings that more than one package takes.

func tableConfig(c *config.Config) source.Config {
	s := &c.Source
	table := source.Config{
		Schema: s.Schema, Table: s.Table, ID: s.Columns.ID, User: s.Columns.User, Status: s.Columns.Status, Fields: s.Fields,
		Destination: s.Columns.Destination, Version: s.Columns.Version, Where: s.Where, Plain: s.PlainColumns, Computed: s.Computed,
		Statuses: map[source.Status][]string{source.StatusTrigger: s.Trigger}, MaxIDBytes: transfer.MaxIDBytes, MaxFieldsBytes: transfer.MaxFieldsBytes,
	}
	table.Statuses[source.StatusFinalSucceeded] = s.Final.Succeeded
	table.Statuses[source.StatusFinalRejected] = s.Final.Rejected
	if c.Schedule != nil {
		table.Statuses[source.StatusBooked] = []string{c.Schedule.From}
		table.Due, table.Zone = c.Schedule.Due, c.Schedule.TimeZone
		table.DueFormat = c.Schedule.DueFormat
	}
	if w := c.Writeback; w != nil {
		table.Set = w.Set
		for status, written := range map[source.Status]string{
			source.StatusClaimed: w.Claimed, source.StatusSucceeded: w.Succeeded, source.StatusRejected: w.Rejected,
		} {
			if written != "" {
				table.Statuses[status] = []string{written}
			}
		}
	}
	return table
}

func topicSpec(c *config.Config) topic.Spec {
	return topic.Spec{Name: c.Kafka.Topic, Partitions: c.Kafka.Partitions, ReplicationFactor: c.Kafka.ReplicationFactor}
}

func sweepsOnGap(c *config.Config) bool { return c.Source.OnGap == "sweep" }

func rules(c *config.Config) attempt.Rules {
	r := attempt.Rules{Name: c.Name}
	if e := c.Executor; e != nil {
		r.Closed = e.Closed
		r.Idempotent, r.Timeout, r.MaxAge = e.Idempotent, e.Timeout, e.MaxAge
	}
	if w := c.Writeback; w != nil {
		r.Mark = w.Claimed
		r.WritesSucceeded = w.Succeeded != ""
		r.WritesRejected = w.Rejected != ""
	}
	return r
}

func limits(c *config.Config) gate.Limits {
	e := c.Executor
	if e == nil {
		return gate.Limits{}
	}
	return gate.Limits{MaxInFlight: e.MaxInFlight, PerDestination: e.PerDestination, Rate: e.Rate, Closed: e.Closed}
}
