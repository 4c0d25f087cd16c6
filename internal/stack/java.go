package stack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
)

const (
	// KafkaVersion is the release of Apache Kafka that runs outside Docker.
	KafkaVersion = "4.4.0"
	oldestJava   = 17

	kafkaPOM = `<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>binlane</groupId><artifactId>kafka</artifactId><version>1</version>
  <dependencies>
    <dependency><groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>` + KafkaVersion + `</version></dependency>
    <dependency><groupId>org.apache.kafka</groupId><artifactId>kafka-tools</artifactId><version>` + KafkaVersion + `</version></dependency>
    <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version></dependency>
  </dependencies>
</project>
`
)

var javaVersion = regexp.MustCompile(`version "(\d+)`)

// kafkaPrograms is what runs Apache Kafka on this machine.
type kafkaPrograms struct {
	java   string
	jars   string   // a folder
	tuning []string // Java's flags for memory and compiling
}

func findKafka(ctx context.Context) (kafkaPrograms, error) {
	java, err := findJava(ctx)
	if err != nil {
		return kafkaPrograms{}, err
	}
	jars, err := fetchJars(ctx, "kafka-"+KafkaVersion, "Apache Kafka "+KafkaVersion, kafkaPOM)
	return kafkaPrograms{java: java, jars: jars, tuning: []string{"-Xmx1g"}}, err
}

// args returns Java's arguments for running a class that writes nothing outside folder.
func (p kafkaPrograms) args(folder *scratch, class string, args ...string) []string {
	return slices.Concat(p.tuning, []string{
		"-XX:-UsePerfData", "-Djava.io.tmpdir=" + folder.dir,
		"-cp", filepath.Join(p.jars, "*"), class,
	}, args)
}

// condaJava installs Java and Maven, and returns their environment and its JAVA_HOME.
func condaJava(ctx context.Context) (dir, home string, err error) {
	dir, err = condaEnvironment(ctx, "Java and Maven", "openjdk=21", "maven")
	return dir, filepath.Join(dir, "lib", "jvm"), err
}

func findJava(ctx context.Context) (string, error) {
	java, pathErr := javaOnPath(ctx)
	if pathErr == nil {
		return java, nil
	}
	_, home, err := condaJava(ctx)
	if err != nil {
		return "", errors.Join(pathErr, err)
	}
	return filepath.Join(home, "bin", "java"), nil
}

// javaOnPath runs what it finds, because macOS has a java even when Java is not installed.
func javaOnPath(ctx context.Context) (string, error) {
	java, err := exec.LookPath("java")
	if err != nil {
		return "", errors.New("java is not on the PATH")
	}
	banner, err := run(ctx, exec.Command(java, "-version"))
	if err != nil {
		return "", err
	}
	if match := javaVersion.FindStringSubmatch(banner); match != nil {
		if major, err := strconv.Atoi(match[1]); err == nil && major >= oldestJava {
			return java, nil
		}
	}
	return "", fmt.Errorf("%s is not Java %d or later: it says %q", java, oldestJava, banner)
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

// fetchJars returns a folder with all that pom depends on, cached under name.
// title names it for people.
func fetchJars(ctx context.Context, name, title, pom string) (string, error) {
	entry, err := newCacheEntry(name)
	if err != nil {
		return "", err
	}
	jars := filepath.Join(entry.dir, "libs")
	if entry.complete() {
		return jars, nil
	}
	// --update-snapshots also makes Maven retry downloads that failed before. Its usual
	// repository is in the account's home, which Java finds without $HOME, and which may not exist.
	maven, err := mavenCommand(ctx, "--quiet", "--batch-mode", "--update-snapshots", "-Dmaven.repo.local="+filepath.Join(entry.dir, "repository"),
		"org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy-dependencies",
		"-DoutputDirectory=libs", "-DincludeScope=runtime")
	if err != nil {
		return "", err
	}
	maven.Dir = entry.dir
	return jars, entry.ensure(ctx, "installing "+title, func() error {
		if err := os.Mkdir(entry.dir, 0o750); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(entry.dir, "pom.xml"), []byte(pom), 0o600); err != nil {
			return err
		}
		_, err := run(ctx, maven)
		return err
	})
}
