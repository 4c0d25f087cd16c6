package diagnosis

// Endings are the ways that a configuration has to end an accepted call, beside an operator.
type Endings struct{ Lookup, Final bool }

// String completes "it ends by".
func (e Endings) String() string {
	switch {
	case e.Lookup && e.Final:
		return "executor.lookup, or its row reaching a status of source.final"
	case e.Lookup:
		return "executor.lookup"
	case e.Final:
		return "its row reaching a status of source.final"
	}
	return "binlane resolve only, since there is neither executor.lookup nor source.final"
}
