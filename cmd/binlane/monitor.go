package main

// monitor is what a running process keeps in order to report on itself.
type monitor struct{}
