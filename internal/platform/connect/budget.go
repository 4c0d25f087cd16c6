package connect

// The most connections that a running process has in each pool. A pool is larger than the number of its
// holders that keep one connection while they ask for another, so those cannot all wait for each other.
const (
	// SourcePool has room for the table's tenancy, four for payments, and the page's two searches.
	SourcePool = 1 + 4 + 2
	// StatePool has room for the heartbeat, the leases of the relay, the audit and retention,
	// five for payments, and the page's two searches.
	StatePool = 1 + 3 + 5 + 2
	// StatusPool is for the status that the page and the metrics show. Each server has one.
	StatusPool = 1
	// RoutePool is what all routes share, twice on the source and once on the state.
	RoutePool = 4
	// RouteLeases are that of the outboxes and feeds, and that of the targets.
	RouteLeases = 2

	// binlogReader is a replication connection, and one for the reader's queries.
	binlogReader = 2
)

// Budget is the most connections that one process has to each server.
type Budget struct{ Source, State int }

// BudgetFor takes the number of the routes' readers of the binlog, of which an outbox has two and a feed one, and that of targets.
func BudgetFor(readers, targets int) Budget {
	// The relay and the audit each read the binlog.
	b := Budget{Source: SourcePool + StatusPool + 2*binlogReader, State: StatePool + StatusPool}
	if readers+targets > 0 {
		b.Source += 2*RoutePool + readers*binlogReader
		b.State += RoutePool + RouteLeases
	}
	return b
}

// ExportPool is what a process with export jobs has on the state beside its Budget: a lease for each job, and two for their queries.
func ExportPool(jobs int) int {
	if jobs == 0 {
		return 0
	}
	return jobs + 2
}
