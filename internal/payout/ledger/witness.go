package ledger

import "sync/atomic"

// A claim or a mark counts for more than a decision, so that an operator's work on a
// restored ledger does not make up for the claims that it has lost.
const (
	decisionWrites = 1
	claimWrites    = 1 << 10
)

// witness is the highest count of the ledger's claims, marks and decisions that this process knows of.
type witness struct{ count atomic.Uint64 }

// Witness notes a count that the ledger once had. If it is behind that, it has
// lost writes, and stops all calls until Recover.
func (l *Ledger) Witness(count uint64) {
	for known := l.Witnessed(); count > known && !l.witness.count.CompareAndSwap(known, count); {
		known = l.Witnessed()
	}
}

// Witnessed returns the highest count that is known, to be kept where a restore does not reach.
func (l *Ledger) Witnessed() uint64 { return l.witness.count.Load() }
