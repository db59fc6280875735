package main

import (
	"fmt"
	"os"
	"path/filepath"
)

func (s *stage) writeHeapProfiles() error {
	return s.profile("WriteHeapProfile", s.options.heapProfiles, "heap")
}

func (s *stage) startCPUProfiles() error {
	return s.profile("StartCPUProfile", s.options.cpuProfiles, "cpu")
}

func (s *stage) stopCPUProfiles() error {
	if s.options.cpuProfiles == "" {
		return nil
	}
	for _, n := range s.nodes {
		if err := n.call("StopCPUProfile", none{}, nil); err != nil {
			return err
		}
	}
	return nil
}

// profile has each node write a profile into dir, unless that is empty.
func (s *stage) profile(method, dir, kind string) error {
	if dir == "" {
		return nil
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, n := range s.nodes {
		if err := n.call(method, filepath.Join(dir, fmt.Sprintf("%s.%s.%s.prof", s.name(), n.name, kind)), nil); err != nil {
			return err
		}
	}
	return nil
}
