package check

import "context"

// checkComputed spares a process that makes no calls, since only a row check reads the values.
func (r *run) checkComputed(ctx context.Context) {
	const check = "computed"
	if r.starting && !r.Executes {
		return
	}
	for _, value := range r.Table.Computed {
		if computable, err := value.Condition(ctx, r.table); err != nil {
			r.failed(check, err)
		} else {
			r.judge(check, Wrong, computable)
		}
	}
}
