package main

import (
	"errors"
	"fmt"
	"io"
)

var errMissed = errors.New("a target was missed")

// scoreboard counts the targets that a suite has missed.
type scoreboard struct{ missed int }

// verdict judges a ratio. A limit of zero is none.
func (s *scoreboard) verdict(ratio, limit float64) string {
	if limit == 0 {
		return fmt.Sprintf("%.2f×", ratio)
	}
	if ratio > limit {
		s.missed++
		return fmt.Sprintf("%.2f×  MISSED: at most %g×", ratio, limit)
	}
	return fmt.Sprintf("%.2f×  met: at most %g×", ratio, limit)
}

// within judges an amount, and mentions the limit only if it is missed.
func (s *scoreboard) within(amount, limit float64, unit string) string {
	if amount > limit {
		s.missed++
		return fmt.Sprintf("%.0f %s  MISSED: at most %g", amount, unit, limit)
	}
	return fmt.Sprintf("%.0f %s", amount, unit)
}

func (s *scoreboard) conclude(out io.Writer) error {
	if s.missed > 0 {
		fmt.Fprintf(out, "\nFAIL: %d targets missed\n", s.missed)
		return errMissed
	}
	fmt.Fprintln(out, "\nPASS: every target was met")
	return nil
}
