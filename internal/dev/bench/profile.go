package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/binlane/binlane/internal/dev/rig"
)

// buildProfiled lays one more file over cmd/binlane, so that the released program needs no switch for profiles.
func (r *bench) buildProfiled(ctx context.Context) error {
	if err := os.MkdirAll(r.profiles, 0o750); err != nil {
		return err
	}
	program, err := packageFolder(ctx, "cmd/binlane")
	if err != nil {
		return err
	}
	own, err := packageFolder(ctx, "internal/dev/bench")
	if err != nil {
		return err
	}
	added := map[string]string{filepath.Join(program, "bench_profile.go"): filepath.Join(own, "profile.go.tmpl")}
	overlay, err := json.Marshal(struct{ Replace map[string]string }{added})
	if err != nil {
		return err
	}
	path := filepath.Join(r.Folder, "overlay.json")
	if err := os.WriteFile(path, overlay, 0o600); err != nil {
		return err
	}
	_, err = goCommand(ctx, "build", "-trimpath", "-overlay", path, "-o", r.Binary, program)
	return err
}

// profilePrefix is followed by a process's id. It is empty unless profiles are taken.
func (p *pipeline) profilePrefix() string {
	if p.profiles == "" {
		return ""
	}
	return filepath.Join(p.profiles, p.topic.name+"-")
}

// saveProfile ends the CPU profile of an instance that is still running.
func (p *pipeline) saveProfile(ctx context.Context, instance rig.Process) error {
	if p.profiles == "" {
		return nil
	}
	if err := syscall.Kill(instance.PID(), syscall.SIGUSR2); err != nil {
		return err
	}
	path := fmt.Sprintf("%s%d.pprof", p.profilePrefix(), instance.PID())
	p.Say("writing the profile %s", path)
	return rig.AwaitTrue(ctx, func() bool {
		_, err := os.Stat(path)
		return err == nil
	}, instance)
}
