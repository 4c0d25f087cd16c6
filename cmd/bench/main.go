// Command bench compares binlane with its peers. docs/reference/performance.md has its results.
package main

import "github.com/binlane/binlane/internal/dev/bench"

func main() {
	bench.Main()
}
