// Command faults drives binlane through seeded faults. docs/internals/faults.md is its manual.
package main

import "github.com/binlane/binlane/internal/dev/faults"

func main() {
	faults.Main()
}
