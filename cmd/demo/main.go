// Command demo runs binlane against a real MySQL and a stand-in bank, and kills it on the way.
package main

import "github.com/binlane/binlane/internal/dev/demo"

func main() {
	demo.Main()
}
