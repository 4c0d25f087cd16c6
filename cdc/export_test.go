package cdc

import "time"

// RenewAfter shortens the time for which an idle connection is kept.
func (r *Reader) RenewAfter(idle time.Duration) { r.renewAfter = idle }
