package main

import "testing"

func TestAProcessIsReadyWhileItMovesABacklogOfDueRows(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{sections: []string{withSchedule}})
	s.exec("INSERT INTO {table} (id, user_id, status, execute_at) WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200) " +
		"SELECT 1000 * a.i + b.i, a.i, 'DELAY', NOW() - INTERVAL 1 DAY FROM n AS a, n AS b")
	s.exec("CREATE TRIGGER {name}.slow BEFORE UPDATE ON {table} FOR EACH ROW SET @slept = SLEEP(0.001)")
	s.serve("schedule")
	if s.query("SELECT COUNT(*) FROM {table} WHERE status = 'DELAY'") == "0" {
		t.Error("it was ready only once all rows were moved")
	}
}
