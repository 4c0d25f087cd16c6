package bench

import (
	"context"
	"embed"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"syscall"

	"github.com/binlane/binlane/internal/dev/rig"
	"github.com/binlane/binlane/internal/dev/stack"
)

//go:embed peers
var peerFiles embed.FS

// A javaProject is a folder of peers. Its title gives the version in its pom.xml.
type javaProject struct{ folder, title string }

var (
	debeziumProject  = javaProject{"debezium", "Debezium 3.7.1.Final"}
	consumersProject = javaProject{"consumers", "Parallel Consumer 0.5.3.3"}
)

// install also notes the versions for the report.
func (r *bench) install(ctx context.Context, p javaProject) (installed stack.JavaProject, err error) {
	files, err := fs.Sub(peerFiles, "peers/"+p.folder)
	if err != nil {
		return installed, err
	}
	if installed, err = stack.InstallJavaProject(ctx, p.folder, p.title, files); err != nil {
		return installed, err
	}
	if !slices.Contains(r.setting.Peers, p.title) {
		r.setting.Peers = append(r.setting.Peers, p.title)
	}
	r.setting.Java, err = installed.JavaVersion(ctx)
	return installed, err
}

// A javaProcess is a running peer.
type javaProcess struct {
	*stack.Process
	logPath string
}

func (r *bench) startJava(project stack.JavaProject, args ...string) (rig.Process, error) {
	log, err := os.CreateTemp(r.Folder, "*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := project.Command(append([]string{"-Xms256m", "-Xmx2g"}, args...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = r.Folder, log, log
	started := javaProcess{logPath: log.Name()}
	if started.Process, err = stack.StartProcess(cmd); err != nil {
		return nil, err
	}
	r.KillOnClose(started)
	return started, nil
}

func (p javaProcess) Log() string {
	text, _ := os.ReadFile(p.logPath)
	return string(text)
}

// Stop accepts the status with which Java ends after SIGTERM.
func (p javaProcess) Stop() error {
	err := p.Process.Stop()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 128+int(syscall.SIGTERM) {
		return nil
	}
	return err
}
