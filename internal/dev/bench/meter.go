package bench

import (
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/binlane/binlane/internal/dev/rig"
)

// clocks holds the CPU time that each of some processes had used at one moment.
type clocks map[int]time.Duration

func startClocks(pids ...int) (clocks, error) {
	started := clocks{}
	for _, pid := range pids {
		// This is the id that clock_getcpuclockid gives. /proc counts only hundredths of a second.
		var used unix.Timespec
		if err := unix.ClockGettime(int32(^pid<<3|2), &used); err != nil {
			return nil, fmt.Errorf("read the CPU time of process %d, which needs Linux: %w", pid, err)
		}
		started[pid] = time.Duration(used.Nano())
	}
	return started, nil
}

// used returns the CPU time of them all since that moment.
func (c clocks) used() (total time.Duration, err error) {
	for pid, before := range c {
		now, err := startClocks(pid)
		if err != nil {
			return 0, err
		}
		total += now[pid] - before
	}
	return total, nil
}

// A meter measures what a trial costs the contender and all around it.
type meter struct {
	began   time.Time
	around  map[metric]clocks
	running clocks
	// roundTrip is the scene's.
	roundTrip float64
}

// startMeter counts the processes that are already running from now, and any other from its start.
func (s *scene) startMeter(running ...rig.Process) (m meter, err error) {
	m = meter{around: map[metric]clocks{}, roundTrip: s.roundTrip}
	for name, pid := range map[metric]int{mysqlCPU: s.mysql.PID(), brokerCPU: s.broker.PID(), benchCPU: os.Getpid()} {
		if m.around[name], err = startClocks(pid); err != nil {
			return m, err
		}
	}
	m.running, err = startClocks(pids(running)...)
	m.began = time.Now()
	return m, err
}

// read sums over the contender's processes, which must still be running.
func (m meter) read(transfers int, processes ...rig.Process) (measured sample, err error) {
	measured = sample{}
	if m.roundTrip > 0 {
		measured[mysqlDistance] = m.roundTrip
	}
	add := func(name metric, c clocks) {
		used, clockErr := c.used()
		measured[name] += used.Seconds() / float64(transfers)
		err = errors.Join(err, clockErr)
	}
	for name, c := range m.around {
		add(name, c)
	}
	for _, p := range processes {
		add(ownCPU, clocks{p.PID(): m.running[p.PID()]})
		peak, memoryErr := p.PeakMemory()
		measured[peakMemory] += float64(peak)
		err = errors.Join(err, memoryErr)
	}
	return measured, err
}
