package check

import (
	"context"
	"fmt"
	"strconv"

	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

// checkConnections compares what one process may open on each server with what the server allows.
func (r *run) checkConnections(ctx context.Context, state *dbserver.Server) {
	budget := connect.BudgetFor(2*len(r.Outboxes)+len(r.Feeds), len(r.Targets))
	budget.State += connect.ExportPool(len(r.Exports))
	oneServer := r.SourceDSN.Addr == r.StateDSN.Addr
	oneAccount := oneServer && r.SourceDSN.User == r.StateDSN.User
	room := func(check string, s *dbserver.Server, own int) {
		onServer, onAccount := own, own
		if oneServer {
			onServer = budget.Source + budget.State
		}
		if oneAccount {
			onAccount = onServer
		}
		r.checkRoom(ctx, check, s, onServer, onAccount)
	}
	if r.server != nil {
		room("max_connections", r.server, budget.Source)
	}
	if !oneAccount {
		room("state_max_connections", state, budget.State)
	}
}

func (r *run) checkRoom(ctx context.Context, check string, s *dbserver.Server, onServer, onAccount int) {
	// The session's value is the account's own limit, or else the server's for each account.
	var forServer, forAccount int
	err := s.DB.QueryRowContext(ctx, "SELECT @@max_connections, @@max_user_connections").Scan(&forServer, &forAccount)
	switch {
	case err != nil:
		r.unchecked(check, fmt.Sprintf("the limits could not be read: %v", err))
	case forAccount > 0 && forAccount < onAccount:
		r.add(Finding{
			Check: check, Result: Advice, Found: fmt.Sprintf("%s may have %d connections (max_user_connections)", s.Account, forAccount),
			Needed: fmt.Sprintf("%d for each process", onAccount),
			SQL:    fmt.Sprintf("ALTER USER %s WITH MAX_USER_CONNECTIONS %d", s.Account, 2*onAccount), Fix: "that is for two processes",
		})
	default:
		r.judge(check, Advice, dbserver.Condition{
			Met: forServer >= 2*onServer, Found: fmt.Sprintf("max_connections is %d, and a process opens at most %d", forServer, onServer),
			Needed: "at least twice that, so that the application keeps its own", Remedy: s.Set("max_connections", strconv.Itoa(forServer+2*onServer)),
		})
	}
}
