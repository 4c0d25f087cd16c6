package check

import "context"

// checkComputed spares a process that makes no calls, since only a row check reads the values.
func (r *run) checkComputed(ctx context.Context) {
	const check = "computed"
	if r.starting && !r.Executes {
		return
	}
	for _, value := range r.Table.Computed {
		computable, err := value.Condition(ctx, r.table)
		if err != nil {
			r.failed(check, err)
			continue
		}
		r.judge(check, Wrong, computable)
		if !computable.Met || r.starting {
			continue
		}
		if indexed := value.Indexed(ctx, r.table); !indexed.Met {
			r.judge(check, Advice, indexed)
		}
	}
}
