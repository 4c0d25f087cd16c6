package bench

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

const modulePath = "github.com/binlane/binlane/"

// goCommand returns what the command printed. The working directory must be inside the module.
func goCommand(ctx context.Context, args ...string) (string, error) {
	var complaints strings.Builder
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", strings.Join(args, " "), err, &complaints)
	}
	return strings.TrimSpace(string(output)), nil
}

// packageFolder returns where one of the module's packages has its source.
func packageFolder(ctx context.Context, path string) (string, error) {
	return goCommand(ctx, "list", "-find", "-f", "{{.Dir}}", modulePath+path)
}
