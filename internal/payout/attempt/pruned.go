package attempt

// PrunedFields is what retention leaves of an entry's Fields, which are otherwise a JSON object.
const PrunedFields = "null"

// Pruned reports whether retention has removed e's body, fields and answers. It needs e's Fields.
func (e *Entry) Pruned() bool { return string(e.Fields) == PrunedFields }
