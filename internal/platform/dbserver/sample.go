package dbserver

import (
	"context"
	"fmt"
	"strconv"

	"github.com/binlane/binlane/cdc/column"
)

// Latest returns the texts that a column has in the last rows by primary key. It leaves out NULL, and takes no locks.
func (v *Survey) Latest(ctx context.Context, c *column.Column, rows int) ([]string, error) {
	return v.texts(ctx, c, v.latestFirst()+" LIMIT "+strconv.Itoa(rows))
}

// Sample is Latest for any rows that meet an SQL condition.
func (v *Survey) Sample(ctx context.Context, c *column.Column, condition string, rows int) ([]string, error) {
	return v.texts(ctx, c, " WHERE "+condition+" LIMIT "+strconv.Itoa(rows))
}

// latestFirst returns an ORDER BY, or "" for a table without a primary key.
func (v *Survey) latestFirst() string {
	if len(v.Layout.Key) == 0 {
		return ""
	}
	return " ORDER BY " + column.QuoteName(v.Layout.Columns[v.Layout.Key[0]].Name) + " DESC"
}

func (v *Survey) texts(ctx context.Context, c *column.Column, clauses string) (texts []string, err error) {
	rows, err := v.Server.show(ctx, v.Server.timeLimited(c.Select()+" AS value FROM "+v.Name+clauses))
	if err != nil {
		return nil, fmt.Errorf("sample column %s: %w", c.Name, err)
	}
	for _, row := range rows {
		if text, unreadable := c.AppendQueryText(nil, []byte(row["value"])); unreadable == nil {
			texts = append(texts, string(text))
		}
	}
	return texts, nil
}
