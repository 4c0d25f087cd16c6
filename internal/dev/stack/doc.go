// Package stack starts real MySQL, Kafka, RabbitMQ and Redis servers for tests, the
// demo and benchmarks, on Linux and macOS. It is never linked into binlane.
//
// A server runs from local programs where it can: those on the PATH, or those
// that this package installs once into the "binlane" folder of
// [os.UserCacheDir]. Otherwise it runs in Docker. Local servers keep their data
// under [os.TempDir].
//
// Invariants:
//
//   - A server is reachable on 127.0.0.1 only, and keeps its port and its data
//     until it is closed.
//   - Nothing outlives the process that started it. Every child, data folder and
//     container has a watchdog before it exists: a shell that waits for the end
//     of a pipe from this process, and then cleans up. The kernel closes that
//     pipe however the process ends, so no signal handler or deferred call has
//     to run.
//   - A cache entry is used only if its install finished. Installs take a file
//     lock, so any number of processes may start servers at once.
package stack
