package guess

import (
	"slices"
	"strings"

	"github.com/binlane/binlane/internal/payout/source"
)

var (
	// lockWords may stand in the name of an optimistic lock, beside the table's own.
	lockWords = of("version vrsn ver revision rev 버전 rowversion lock opt optlock optimistic row record rec obj object entity jpa db no nr num number id seq cnt count")
	// formatWords name what else has versions.
	formatWords = of("api app client sdk protocol schema format spec terms policy key template agreement os")
)

// Guards keep binlane from paying what the application has withdrawn.
type Guards struct {
	// Version and Where have no Sureness if the table needs none.
	Version, Where Guess
	// Plain are the columns that only look like a version or a soft-delete flag.
	Plain []string
}

// guards leaves no lookalike unnamed, unless it says that a guess is Unknown.
func (t table) guards(given Choices, taken ...string) Guards {
	g := Guards{Plain: slices.Clone(given.Plain)}
	config := source.Config{Version: given.Version, Where: given.Where, Plain: slices.Concat(given.Plain, taken)}
	var locks, versions, conditions, flags []string
	for _, l := range config.Unnamed(t.Layout) {
		switch n := nameOf(l.Name); {
		case l.Part == source.PartVersion && n.has(formatWords):
			g.Plain = append(g.Plain, l.Name)
		case l.Part == source.PartVersion && n.only(lockWords, transferWords, t.words):
			locks = append(locks, l.Name)
		case l.Part == source.PartVersion:
			versions = append(versions, l.Name)
		case l.Keeps == "":
			flags = append(flags, l.Name)
		case given.Where.String() == "":
			conditions = append(conditions, l.Keeps)
		case l.Part == source.PartDeletion:
			flags = append(flags, l.Name)
		}
	}
	switch open := slices.Concat(locks, versions); {
	case given.Version == "" && len(locks) == 1 && len(versions) == 0:
		g.Version = Guess{Value: locks[0], Sureness: Likely, Why: "named like an optimistic lock"}
	case len(open) > 0:
		g.Version = Guess{Sureness: Unknown, Why: "an optimistic lock could be " + strings.Join(open, " or ") + "; name each that is none with --plain-columns"}
	case given.Version != "":
		g.Version = Guess{Value: given.Version, Sureness: Given}
	}
	switch {
	case len(flags) > 0:
		g.Where = Guess{Sureness: Unknown, Why: "a row may be deleted by " + strings.Join(flags, " or ") + "; name each that is no such flag with --plain-columns"}
	case given.Where.String() != "":
		g.Where = Guess{Value: given.Where.String(), Sureness: Given}
	case len(conditions) > 0:
		g.Where = Guess{Value: strings.Join(conditions, " AND "), Sureness: Likely, Why: "by the names and types of these columns"}
	}
	return g
}
