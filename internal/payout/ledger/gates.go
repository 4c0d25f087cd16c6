package ledger

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
)

// gateSet holds the gates that a batch has loaded. An open one is stored as "", or not at all.
type gateSet struct {
	loaded map[string]*gate.Gate
	stored map[string]string
}

func decodeGate(text string) (*gate.Gate, error) {
	g := &gate.Gate{}
	if text == "" {
		return g, nil
	}
	if err := json.Unmarshal([]byte(text), g); err != nil {
		return nil, fmt.Errorf("a gate of the ledger is damaged: %w", err)
	}
	return g, nil
}

// loadGates reads the whole pipeline's gate, and the destinations'.
func (b *batch) loadGates(ctx context.Context, destinations ...string) error {
	if b.gates.loaded == nil {
		b.gates = gateSet{map[string]*gate.Gate{}, map[string]string{gate.Whole: b.row.gate}}
	}
	var lacking []string
	for _, name := range destinations {
		if _, known := b.gates.stored[name]; !known {
			b.gates.stored[name], lacking = "", append(lacking, name)
		}
	}
	if len(lacking) > 0 {
		found, err := readGates(ctx, b.tx, "destination IN ("+placeholders(len(lacking))+")", arguments(b.pipeline, lacking))
		if err != nil {
			return err
		}
		maps.Copy(b.gates.stored, found)
	}
	for name, text := range b.gates.stored {
		if b.gates.loaded[name] == nil {
			g, err := decodeGate(text)
			if err != nil {
				return err
			}
			b.gates.loaded[name] = g
		}
	}
	return nil
}

func readGates(ctx context.Context, q querier, where string, args []any) (map[string]string, error) {
	rows, err := q.QueryContext(ctx, "SELECT destination, gate FROM gates WHERE pipeline = ? AND "+where, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	found := map[string]string{}
	for rows.Next() {
		var name, text string
		if err := rows.Scan(&name, &text); err != nil {
			return nil, err
		}
		found[name] = text
	}
	return found, rows.Err()
}

func (b *batch) storeGates(ctx context.Context) error {
	for _, name := range slices.Sorted(maps.Keys(b.gates.loaded)) {
		encoded, err := json.Marshal(b.gates.loaded[name])
		text := string(encoded)
		if text == "{}" {
			text = ""
		}
		switch {
		case err != nil || text == b.gates.stored[name]:
		case name == gate.Whole:
			b.row.gate = text
		case text == "":
			_, err = b.tx.ExecContext(ctx, "DELETE FROM gates WHERE pipeline = ? AND destination = ?", b.pipeline, []byte(name))
		default:
			_, err = b.tx.ExecContext(ctx, "INSERT INTO gates (pipeline, destination, gate) VALUES (?, ?, ?) ON DUPLICATE KEY UPDATE gate = VALUES(gate)",
				b.pipeline, []byte(name), encoded)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// taken counts the stored calls whose deadline has not passed, in all and perhaps by destination.
func (b *batch) taken(ctx context.Context, byDestination bool) (map[string]int, error) {
	destination := "destination"
	if !byDestination {
		destination = "queue" // which is '' for these, and spares reading the rows
	}
	rows, err := b.tx.QueryContext(ctx, "SELECT "+destination+", COUNT(*) FROM entries FORCE INDEX (chores) WHERE pipeline = ? AND chore = 'await' AND due_at > ? GROUP BY 1",
		b.pipeline, b.now)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	taken := map[string]int{}
	for rows.Next() {
		var name string
		var count int
		if err := rows.Scan(&name, &count); err != nil {
			return nil, err
		}
		taken[gate.Whole] += count
		if name != gate.Whole {
			taken[name] = count
		}
	}
	return taken, rows.Err()
}

// settle tells e's breakers that a lookup or an operator has ended its doubt.
func (b *batch) settle(ctx context.Context, e *attempt.Entry) error {
	err := b.loadGates(ctx, e.Destination)
	if err == nil {
		gate.Settle(b.gates.loaded, e, b.now)
	}
	return err
}
