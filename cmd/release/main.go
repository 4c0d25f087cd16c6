// Command release builds binlane's archives and their checksums. Run it in the repository's root.
package main

import "github.com/binlane/binlane/internal/dev/release"

func main() {
	release.Main()
}
