package guess

// RouteChoices are what the user has said of an outbox or a feed. "" and nil leave one to be guessed.
type RouteChoices struct {
	Topic, Existing string
	// OutboxColumns are by their keys, which are among OutboxRoles.
	OutboxColumns map[string]string
}

// RouteName makes one of a table's name.
func RouteName(table string) string { return plainName(table, "route") }
