package source

import (
	"context"
	"errors"
	"slices"

	"github.com/go-sql-driver/mysql"

	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/mysqlerr"
)

// trialRows is how many rows source.where is tried on at once, after it has failed on one.
const trialRows = 1000

var errWhereFails = errors.New("source.where fails on its values, as on an unsigned sum below zero or on text that is not JSON: correct the row, or the condition")

// despiteFailures runs a read that evaluates source.where on some rows, given as SQL after FROM.
// MySQL fails the whole statement for one row's values. The read is then run again with a shape
// in which those rows are wanted and have a Problem, so that they are held and stop no other.
func (s *shape) despiteFailures(ctx context.Context, q dbserver.Querier, among string, read func(*shape) error) error {
	if err := read(s); len(s.watched) == 0 || !failsOnValues(err) {
		return err
	}
	ids, err := s.ids(ctx, q, among)
	if err != nil {
		return err
	}
	var failing []string
	for some := range slices.Chunk(ids, trialRows) {
		found, err := s.failing(ctx, q, some)
		if err != nil {
			return err
		}
		failing = append(failing, found...)
	}
	return read(s.exempting(failing))
}

// failing finds the rows by halving.
func (s *shape) failing(ctx context.Context, q dbserver.Querier, ids []string) ([]string, error) {
	_, err := s.ids(ctx, q, s.byID+" WHERE "+s.ifAmong(ids, s.wanted, "FALSE")+" AND "+s.idIn(ids))
	if !failsOnValues(err) {
		return nil, err
	}
	if len(ids) == 1 {
		return ids, nil
	}
	first, err := s.failing(ctx, q, ids[:len(ids)/2])
	if err != nil {
		return nil, err
	}
	second, err := s.failing(ctx, q, ids[len(ids)/2:])
	return slices.Concat(first, second), err
}

func (s *shape) exempting(ids []string) *shape {
	exempt := *s
	exempt.wanted = s.ifAmong(ids, "TRUE", s.wanted)
	exempt.selection = exempt.selectRow()
	exempt.whereFails = make(map[string]bool, len(ids))
	for _, id := range ids {
		exempt.whereFails[id] = true
	}
	return &exempt
}

// ifAmong fixes the order of evaluation, which AND and OR leave to the server.
func (s *shape) ifAmong(ids []string, then, otherwise string) string {
	return "IF(" + s.idIn(ids) + ", " + then + ", " + otherwise + ")"
}

func failsOnValues(err error) bool {
	refusal, ok := errors.AsType[*mysql.MySQLError](err)
	if !ok {
		return false
	}
	badPattern := refusal.Number >= mysqlerr.FirstRegexp && refusal.Number <= mysqlerr.LastRegexp
	return mysqlerr.AboutTheRow(refusal) || badPattern || mysqlerr.Is(err, mysqlerr.OldRegexp, mysqlerr.JSONPath, mysqlerr.Conversion)
}
