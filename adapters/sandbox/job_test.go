package sandbox_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/larkpal/larkpal/adapters/sandbox"
)

var obey = sandbox.Job{Name: "obey", Main: func(input io.Reader, output io.Writer) error {
	switch order, _ := io.ReadAll(input); string(order) {
	case "tell":
		fmt.Fprint(output, len(os.Environ()))
	case "refuse":
		return errors.New("no")
	case "flood":
		fmt.Fprint(output, strings.Repeat("x", 1<<20))
	case "swell":
		ballast := bytes.Repeat([]byte{1}, 256<<20)
		time.Sleep(time.Hour)
		fmt.Fprint(output, len(ballast))
	default:
		time.Sleep(time.Hour)
	}
	return nil
}}

func init() { obey.Serve() }

func TestJobLimits(t *testing.T) {
	t.Parallel()
	limits := sandbox.Limits{Time: time.Minute, Memory: 128 << 20, Output: 1 << 10}
	if output, err := obey.Run(t.Context(), limits, strings.NewReader("tell")); string(output) != "2" {
		t.Errorf("got %q, %v; want only the job's own two variables", output, err)
	}
	for order, want := range map[string]error{"refuse": sandbox.Refusal("no"), "flood": sandbox.ErrOutput, "swell": sandbox.ErrMemory, "linger": sandbox.ErrTime} {
		limits := limits
		if order == "linger" {
			limits.Time = 50 * time.Millisecond
		}
		if _, err := obey.Run(t.Context(), limits, strings.NewReader(order)); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", order, err, want)
		}
	}
}
