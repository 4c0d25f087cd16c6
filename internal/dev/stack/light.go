package stack

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// lightMySQLFlags save work that no client can see. A commit is written but not
// synced. That outlasts kill -9, and the machine itself never crashes.
var lightMySQLFlags = []string{
	"--sync-binlog=0", "--innodb-flush-log-at-trx-commit=2", "--innodb-flush-method=nosync", "--skip-innodb-doublewrite",
	"--performance-schema=OFF", "--innodb-log-buffer-size=4M",
	// These threads and spins only help where cores are to spare.
	"--loose-innodb-log-writer-threads=OFF", "--innodb-sync-spin-loops=0", "--innodb-purge-threads=1", "--innodb-use-native-aio=OFF",
}

// lightJavaFlags suit a program that lives for minutes, and so would never earn back
// the work of the optimising compiler, nor that of compiling its start.
var lightJavaFlags = []string{
	"-XX:+UseSerialGC", "-Xmn32m", "-XX:TieredStopAtLevel=1",
	"-XX:Tier3InvocationThreshold=1000", "-XX:Tier3MinInvocationThreshold=500", "-XX:Tier3CompileThreshold=8000",
}

// LightCommand is [JavaProject.Command] with Java tuned for a cheap start. It is for tests, not for measurements.
func (p JavaProject) LightCommand(args ...string) *exec.Cmd {
	return p.Command(slices.Concat(lightJavaFlags, args)...)
}

// findLightKafka is findKafka, tuned to start with a third of the work.
func findLightKafka(ctx context.Context) (kafkaPrograms, error) {
	programs, err := findKafka(ctx)
	if err != nil {
		return kafkaPrograms{}, err
	}
	programs = programs.with(lightJavaFlags...)
	// An archive fits one build of Java.
	banner, err := run(ctx, exec.Command(programs.java, "-version"))
	if err != nil {
		return kafkaPrograms{}, err
	}
	hash := sha256.Sum256([]byte(programs.java + banner))
	entry, err := newCacheEntry(fmt.Sprintf("kafka-classes-%s-%x", KafkaVersion, hash[:4]))
	if err != nil {
		return kafkaPrograms{}, err
	}
	shared := programs.with("-XX:SharedArchiveFile=" + filepath.Join(entry.dir, "classes.jsa"))
	return shared, entry.ensure(ctx, "archiving Apache Kafka's classes", func() error {
		if err := os.Mkdir(entry.dir, 0o750); err != nil {
			return err
		}
		list := filepath.Join(entry.dir, "classes.txt")
		if err := programs.with("-XX:DumpLoadedClassList=" + list).rehearse(ctx); err != nil {
			return err
		}
		dump := shared.with("-Xshare:dump", "-XX:SharedClassListFile="+list, "-cp", programs.classPath())
		_, err := run(ctx, exec.Command(dump.java, dump.tuning...))
		return err
	})
}

// with adds flags for Java, which override earlier ones.
func (p kafkaPrograms) with(flags ...string) kafkaPrograms {
	p.tuning = slices.Concat(p.tuning, flags)
	return p
}

// rehearse starts a broker and stops it.
func (p kafkaPrograms) rehearse(ctx context.Context) error {
	k, err := startKafka(ctx, func(context.Context) (kafkaPrograms, error) { return p, nil })
	if err != nil {
		return err
	}
	return errors.Join(k.Stop(), k.Close())
}
