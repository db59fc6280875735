package main

import (
	"fmt"
	"os"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// userTick is the unit of the times in /proc.
const userTick = 10 * time.Millisecond

// cpuReading is how much CPU each part has used up to an instant.
type cpuReading struct {
	at   instant
	used map[metric]time.Duration
}

// readCPU reads the load generator, and each given process with its descendants.
func readCPU(pids map[metric]int) (cpuReading, error) {
	tree, err := readProcessTree()
	if err != nil {
		return cpuReading{}, err
	}
	reading := cpuReading{at: now(), used: map[metric]time.Duration{}}
	for part, pid := range pids {
		if reading.used[part], err = tree.cpu(pid); err != nil {
			return reading, fmt.Errorf("read the CPU time of %s: %w", part, err)
		}
	}
	reading.used[cpuLoad], err = processCPU(os.Getpid())
	return reading, err
}

type processTree struct {
	children map[int][]int
	reaped   map[int]time.Duration // the CPU time of children that have exited
}

func readProcessTree() (processTree, error) {
	tree := processTree{map[int][]int{}, map[int]time.Duration{}}
	all, err := procfs.AllProcs()
	for _, p := range all {
		if stat, err := p.Stat(); err == nil { // or it has just exited
			tree.children[stat.PPID] = append(tree.children[stat.PPID], p.PID)
			tree.reaped[p.PID] = time.Duration(stat.CUTime+stat.CSTime) * userTick
		}
	}
	return tree, err
}

func (t processTree) cpu(pid int) (time.Duration, error) {
	total, err := processCPU(pid)
	for _, child := range t.children[pid] {
		if used, err := t.cpu(child); err == nil { // or it has just exited
			total += used
		}
	}
	return total + t.reaped[pid], err
}

// processCPU returns the user and system time of all of a process's threads,
// from the clock that clock_getcpuclockid(3) names.
func processCPU(pid int) (time.Duration, error) {
	const schedulerClock = 2
	var used unix.Timespec
	err := unix.ClockGettime(int32(^pid<<3|schedulerClock), &used)
	return time.Duration(used.Nano()), err
}
