package cdc

import "time"

// RenewAfter shortens the time for which an idle connection is kept.
func (r *Reader) RenewAfter(idle time.Duration) { r.renewAfter = idle }

// MaxSavepoints is how many savepoints of one transaction are kept.
const MaxSavepoints = maxSavepoints
