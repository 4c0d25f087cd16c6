package stack

import (
	"context"
	"fmt"
	"path/filepath"
)

// goReleaserVersion is pinned, since another release may pack the same files into other bytes.
const goReleaserVersion = "2.11.2"

// GoReleaser returns the path of conda-forge's build, which it installs into the cache if need be.
func GoReleaser(ctx context.Context) (string, error) {
	dir, err := condaEnvironment(ctx, "GoReleaser "+goReleaserVersion, "goreleaser="+goReleaserVersion)
	if err != nil {
		return "", fmt.Errorf("GoReleaser is installed with micromamba: %w", err)
	}
	return filepath.Join(dir, "bin", "goreleaser"), nil
}
