package stack

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
)

// JavaProject is a Maven project that has been installed, with all that it depends on.
type JavaProject struct {
	java, dir string
}

// InstallJavaProject compiles the project whose pom.xml is at the root of files, and
// fetches its dependencies, unless the cache has that for the same files. title names it for people.
func InstallJavaProject(ctx context.Context, name, title string, files fs.FS) (JavaProject, error) {
	java, err := findJava(ctx)
	if err != nil {
		return JavaProject{}, err
	}
	hash := sha256.New()
	err = fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(files, path)
		fmt.Fprintf(hash, "%q %q\n", path, text)
		return err
	})
	if err != nil {
		return JavaProject{}, err
	}
	var goals []string
	if _, err := fs.Stat(files, "src"); err == nil {
		goals = append(goals, "org.apache.maven.plugins:maven-compiler-plugin:3.13.0:compile")
	}
	dir, err := installWithMaven(ctx, fmt.Sprintf("%s-%x", name, hash.Sum(nil)[:4]), title, files, goals...)
	return JavaProject{java: java, dir: dir}, err
}

// Command prepares Java with the project's class path, followed by args.
func (p JavaProject) Command(args ...string) *exec.Cmd {
	classPath := filepath.Join(p.dir, "target", "classes") + string(filepath.ListSeparator) + filepath.Join(p.dir, jarFolder, "*")
	return exec.Command(p.java, append([]string{"-XX:-UsePerfData", "-cp", classPath}, args...)...)
}

// JavaVersion returns the release of the Java that runs the project, such as "17.0.15".
func (p JavaProject) JavaVersion(ctx context.Context) (string, error) {
	banner, err := run(ctx, exec.Command(p.java, "-version"))
	if match := javaVersion.FindStringSubmatch(banner); match != nil {
		return match[1] + match[2], nil
	}
	return "unknown", err
}

// mavenCommand prepares Maven from the PATH if there is a Java beside it, and
// otherwise from conda-forge.
func mavenCommand(ctx context.Context, args ...string) (*exec.Cmd, error) {
	maven, pathErr := exec.LookPath("mvn")
	if pathErr != nil {
		pathErr = errors.New("mvn is not on the PATH")
	} else if _, pathErr = javaOnPath(ctx); pathErr == nil {
		return exec.Command(maven, args...), nil
	}
	dir, home, err := condaJava(ctx)
	if err != nil {
		return nil, errors.Join(pathErr, err)
	}
	cmd := exec.Command(filepath.Join(dir, "bin", "mvn"), args...)
	cmd.Env = append(os.Environ(), "JAVA_HOME="+home)
	return cmd, nil
}

const jarFolder = "libs"

// installWithMaven returns the project's folder in the cache, where goals have
// run and jarFolder holds all that it depends on.
func installWithMaven(ctx context.Context, name, title string, project fs.FS, goals ...string) (string, error) {
	entry, err := newCacheEntry(name)
	if err != nil || entry.complete() {
		return entry.dir, err
	}
	// --update-snapshots also makes Maven retry downloads that failed before. Its usual
	// repository is in the account's home, which Java finds without $HOME, and which may not exist.
	maven, err := mavenCommand(ctx, append(goals,
		"--quiet", "--batch-mode", "--update-snapshots", "-Dmaven.repo.local="+filepath.Join(entry.dir, "repository"),
		"org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy-dependencies",
		"-DoutputDirectory="+jarFolder, "-DincludeScope=runtime")...)
	if err != nil {
		return "", err
	}
	maven.Dir = entry.dir
	return entry.dir, entry.ensure(ctx, "installing "+title, func() error {
		if err := os.CopyFS(entry.dir, project); err != nil {
			return err
		}
		_, err := run(ctx, maven)
		return err
	})
}
