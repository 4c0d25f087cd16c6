package faults

import (
	"fmt"
	"slices"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func TestEveryKindOfFaultLeavesACleanAudit(t *testing.T) {
	stacktest.SkipIfShort(t)
	servers, err := startHarness(t.Context(), t.Output())
	if err != nil {
		t.Fatal(err)
	}
	defer servers.Close()
	t.Run("the judge reads the shop's tables", func(t *testing.T) { testReadingTheShop(t, servers) })
	t.Run("new topics fit the cluster", func(t *testing.T) { testReplicas(t, servers) })
	// The runs take turns, since each one's faults strike the servers of both.
	for _, o := range []options{{Seed: 1, Marks: true, Shared: true}, {Seed: 2, Idempotent: true, Later: true, Losses: true}} {
		t.Run(fmt.Sprintf("idempotent %t", o.Idempotent), func(t *testing.T) {
			o.Faults, o.Transfers, o.Users, o.brief = len(o.kinds()), 160*len(o.kinds()), 1000, true
			o.MaxInFlight = maxInFlight
			found, err := runFaults(t.Context(), servers, o)
			if err != nil {
				t.Fatal(err)
			}
			if err := show(t.Output(), found, true); err != nil {
				t.Error(err)
			}
			if err := found.wrong(); err != nil {
				t.Error(err)
			}
			if len(found.Kinds) != o.Faults || found.Paid == 0 || found.Rejected == 0 || found.Cancelled == 0 {
				t.Error("the run lacks a kind of fault or of transfer")
			}
			if r := found.Routes; r.Outboxes.Committed <= earlyMessages || r.RolledBack == 0 || r.Feed.Changes == 0 || r.Feed.Refused == 0 || r.AmidSnapshot == 0 {
				t.Error("the run lacks messages, rollbacks, changes, refusals or a fault amid the snapshot")
			}
			if r := found.Routes; o.Losses && (len(r.Queues) != 4 || r.UndoneMessages == 0 || r.UndoneChanges == 0) {
				t.Error("the run lacks a queue, or its restore took nothing back")
			}
			if s := found.Support; s.Users == 0 || s.Payments["paid"] == 0 || s.Payments["pending"] == 0 || s.Payments["not_sent"] == 0 {
				t.Error("the run lacks a kind of answer from the page")
			}
			if found.Routes.ConnectionsAlone == nil {
				t.Error("no instance ran alone")
			}
			if o.Later && (found.Windows == 0 || found.Tokens < len(kinds) || found.Lookups < found.Paid) {
				t.Error("the run lacks windows, expired tokens or accepted calls")
			}
			if !o.Idempotent && found.Resolved == 0 {
				t.Error("no fault put a call in doubt")
			}
		})
	}
}

func TestASeedGivesOnePlan(t *testing.T) {
	names := func(seed uint64) (all []string) {
		for _, k := range plan(options{Seed: seed, Faults: 200}) {
			all = append(all, k.name)
		}
		return all
	}
	first := names(1)
	if len(first) != 200 || !slices.Equal(first, names(1)) || slices.Equal(first, names(2)) {
		t.Errorf("seed 1 gives %v, then %v, and seed 2 gives %v", first, names(1), names(2))
	}
}
