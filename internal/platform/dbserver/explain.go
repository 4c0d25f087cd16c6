package dbserver

import (
	"context"
	"strconv"
)

// RepeatedScan returns the most rows that a subquery of the query would read whole, again for each row, and their table's alias.
func (s *Server) RepeatedScan(ctx context.Context, query string) (alias string, rows int, err error) {
	plan, err := s.show(ctx, "EXPLAIN /*!80016 FORMAT=TRADITIONAL */ "+query)
	for _, step := range plan {
		count, _ := strconv.Atoi(step["rows"])
		if step["select_type"] == "DEPENDENT SUBQUERY" && (step["type"] == "ALL" || step["type"] == "index") && count > rows {
			alias, rows = step["table"], count
		}
	}
	return alias, rows, err
}
