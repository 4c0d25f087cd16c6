package bench

import (
	"context"
	"embed"
	"io/fs"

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
	r.notePeer(p.title)
	r.setting.Java, err = installed.JavaVersion(ctx)
	return installed, err
}

func (r *bench) startJava(project stack.JavaProject, args ...string) (rig.Process, error) {
	return r.startPeer(project.Command(append([]string{"-Xms256m", "-Xmx2g"}, args...)...))
}
