package sidecar

import (
	"strings"

	"github.com/tidwall/gjson"
)

// Partitions returns those whose fences the process last logged that it took.
func (p *Process) Partitions() (partitions []int) {
	for line := range strings.Lines(p.Log()) {
		if gjson.Get(line, "message").Str == "consuming" {
			partitions = nil
			for _, partition := range gjson.Get(line, "partitions").Array() {
				partitions = append(partitions, int(partition.Int()))
			}
		}
	}
	return partitions
}

// Share reports whether each process has a partition, and each of count partitions one process.
func Share(count int, processes ...*Process) bool {
	owned := map[int]bool{}
	for _, p := range processes {
		mine := p.Partitions()
		for _, partition := range mine {
			if owned[partition] {
				return false
			}
			owned[partition] = true
		}
		if len(mine) == 0 {
			return false
		}
	}
	return len(owned) == count
}
