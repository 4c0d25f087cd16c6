package source

import (
	"context"
	"database/sql"
	"fmt"
)

// columnTraits is what a layout does not tell.
type columnTraits struct {
	autoIncrement, onUpdate bool
	// generatedBy is the expression, in lower case, or "".
	generatedBy string
	// digits is the d of FLOAT(m, d), which the server rounds to.
	digits sql.Null[int]
}

// readTraits returns each column's, by name.
func (t *Table) readTraits(ctx context.Context) (map[string]columnTraits, error) {
	result, err := t.db.QueryContext(ctx, `SELECT COLUMN_NAME, LOWER(COALESCE(EXTRA, '')) LIKE '%auto_increment%', LOWER(COALESCE(EXTRA, '')) LIKE '%on update%',
		LOWER(COALESCE(GENERATION_EXPRESSION, '')), NUMERIC_SCALE FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ?`, t.config.Schema, t.config.Table)
	if err != nil {
		return nil, fmt.Errorf("read the columns of %s: %w", t, err)
	}
	defer result.Close()
	traits := map[string]columnTraits{}
	for result.Next() {
		var name string
		var c columnTraits
		if err := result.Scan(&name, &c.autoIncrement, &c.onUpdate, &c.generatedBy, &c.digits); err != nil {
			return nil, err
		}
		traits[name] = c
	}
	return traits, result.Err()
}
