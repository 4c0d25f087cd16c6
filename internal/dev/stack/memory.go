package stack

import (
	"fmt"
	"os"
	"strings"
)

// Memory returns the bytes that the running program has resident. It needs Linux.
func (p *Process) Memory() (int, error) { return p.statusBytes("VmRSS:") }

// PeakMemory returns the highest that Memory has been. The usage at a
// process's exit would count the parent that it was forked from.
func (p *Process) PeakMemory() (int, error) { return p.statusBytes("VmHWM:") }

func (p *Process) statusBytes(label string) (size int, err error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID()))
	if err != nil {
		return 0, fmt.Errorf("memory is measured only on Linux: %w", err)
	}
	_, line, _ := strings.Cut(string(status), label)
	_, err = fmt.Sscanf(line, "%d kB", &size)
	return size * 1024, err
}
