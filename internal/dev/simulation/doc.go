// Package simulation runs the money path under faults. It has only tests. Each instance is the real
// step.Take over a real machine.Machine, and each edit a real machine.Book. The tests stand in for MySQL, Kafka,
// the bank, the application, an operator, and the loops that package consumer has around its steps.
//
// Invariants:
//   - A run does one thing at a time, on a virtual clock and with one generator, so its seed replays it.
//   - The judge never reads the ledger. It knows the table, the bank's history, the calls
//     that were claimed, and what the operator ordered.
//   - The bank and the operator are honest: each keeps to what the configuration says of it.
package simulation
