// Package simulation tests the rules of attempt, gate and lane together, under faults. It has
// only tests. They stand in for MySQL, Kafka, the bank, the application and an operator, and call
// the real rules as the packages ledger, consumer and operator do. A change to how those call
// the rules belongs here too.
//
// Invariants:
//   - A run has one goroutine, a virtual clock and one generator, so its seed replays it.
//   - The judge never reads the ledger. It knows the table, the bank's history, the calls
//     that were claimed, and what the operator ordered.
//   - The bank and the operator are honest: each keeps to what the configuration says of it.
package simulation
