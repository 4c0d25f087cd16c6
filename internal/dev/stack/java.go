package stack

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing/fstest"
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

var javaVersion = regexp.MustCompile(`version "(\d+)([^"]*)`)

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
	dir, err := installWithMaven(ctx, "kafka-"+KafkaVersion, "Apache Kafka "+KafkaVersion, fstest.MapFS{"pom.xml": {Data: []byte(kafkaPOM)}})
	return kafkaPrograms{java: java, jars: filepath.Join(dir, jarFolder), tuning: []string{"-Xmx1g"}}, err
}

// args returns Java's arguments for running a class that writes nothing outside folder.
func (p kafkaPrograms) args(folder *scratch, class string, args ...string) []string {
	return slices.Concat(p.tuning, []string{
		"-XX:-UsePerfData", "-Djava.io.tmpdir=" + folder.dir,
		"-cp", p.classPath(), class,
	}, args)
}

func (p kafkaPrograms) classPath() string { return filepath.Join(p.jars, "*") }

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
