package main

import "context"

// measureMemory finds what an idle connection costs.
func (t trial) measureMemory(ctx context.Context) (figures, error) {
	return t.perform(ctx, Workload{}, func(ctx context.Context, s *stage) (figures, error) {
		n := t.scenario.conversations
		// The first connection pays for what is set up once.
		before, err := s.footprintWith(ctx, 0, 1)
		if err != nil {
			return nil, err
		}
		after, err := s.footprintWith(ctx, 1, n)
		if err != nil {
			return nil, err
		}
		kibEach := func(bytes int) float64 { return float64(bytes) / 1024 / float64(n) }
		heap, stack := kibEach(after.Heap-before.Heap), kibEach(after.Stack-before.Stack)
		return figures{
			memoryResident: kibEach(after.Resident - before.Resident),
			memoryGo:       heap + stack,
			memoryHeap:     heap,
			memoryStack:    stack,
			goroutines:     float64(after.Goroutines-before.Goroutines) / float64(n),
		}, s.writeHeapProfiles()
	})
}

// footprintWith connects n users from first on, lets the node settle, and measures it.
func (s *stage) footprintWith(ctx context.Context, first, n int) (f Footprint, err error) {
	if _, err := each(n, func(i int) (*transcript, error) { return s.joinIdle(ctx, s.readNode, first+i) }); err != nil {
		return f, err
	}
	if err := sleep(ctx, s.options.warmup); err != nil {
		return f, err
	}
	err = s.readNode.call("Footprint", none{}, &f)
	return f, err
}
