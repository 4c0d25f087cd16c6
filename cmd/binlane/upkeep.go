package main

import "context"

// upkeep repeats the short audit and prunes the ledger, until ctx ends.
func (p *pipeline) upkeep(context.Context, roles) {}
