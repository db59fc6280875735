package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/pflag"
)

func main() {
	if encoded, ok := os.LookupEnv(specVariable); ok {
		exit(runChild(encoded))
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := bench(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	exit(err)
}

func exit(err error) {
	switch {
	case err == nil, errors.Is(err, pflag.ErrHelp):
		os.Exit(0)
	case !errors.Is(err, errMissed): // the verdict has said so
		fmt.Fprintln(os.Stderr, "FAIL:", err)
	}
	os.Exit(1)
}

// suites are those besides one-node and cluster.
var suites = map[string]func(ctx context.Context, opts options, out, progress io.Writer) error{
	"api": benchAPI, "workflow": benchWorkflow, "knowledge": benchKnowledge,
	"interfaces": benchInterfaces, "capacity": benchCapacity, "abuse": benchAbuse, "soak": benchSoak,
}

// bench runs the suite that args name.
func bench(ctx context.Context, args []string, out, progress io.Writer) error {
	opts, err := parseOptions(args)
	if err != nil {
		return err
	}
	if suite := suites[opts.suite]; suite != nil {
		return suite(ctx, opts, out, progress)
	}
	scenarios, err := opts.selected()
	if err != nil {
		return err
	}
	var outcomes []outcome
	for _, s := range scenarios {
		o, err := s.run(ctx, opts, progress)
		if err != nil {
			return err
		}
		o.printTable(out)
		outcomes = append(outcomes, o)
	}
	return judge(out, outcomes)
}

// options are the command line.
type options struct {
	suite              string
	scenarios, servers []string

	rounds           int
	warmup, duration time.Duration
	length           time.Duration

	conversations, rate, readers int
	watchers, idle               int
	messages                     int

	chunks []int
	xquad  string

	cpuProfiles, heapProfiles string
}

func parseOptions(args []string) (options, error) {
	var o options
	flags := pflag.NewFlagSet("bench one-node|cluster|api|workflow|knowledge|interfaces|capacity|abuse|soak", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.StringSliceVar(&o.scenarios, "scenarios", nil, "run only these; one-node: sockets, idle, busy, sse, watchers, model; cluster: sockets, idle-node; capacity: one-node, cluster; interfaces: parts of rows' names; abuse: rows' names")
	flags.StringSliceVar(&o.servers, "servers", nil, "run only these: larkpal, larkpal-0ms, centrifuge, centrifuge-tuned")
	flags.IntVar(&o.rounds, "rounds", 0, "rounds of each scenario (by default from 1 to 9, the most for those with targets)")
	flags.DurationVar(&o.warmup, "warmup", time.Second, "time under load before the window opens")
	flags.DurationVar(&o.duration, "duration", 4*time.Second, "length of the window")
	flags.DurationVar(&o.length, "length", 15*time.Minute, "length of the soak")
	flags.IntVar(&o.conversations, "conversations", 200, "conversations that stream at once")
	flags.IntVar(&o.rate, "rate", 50, "tokens a second in each conversation")
	flags.IntVar(&o.readers, "readers", 3, "readers of each conversation")
	flags.IntVar(&o.watchers, "watchers", 2000, "readers of the one conversation in the watchers scenario")
	flags.IntVar(&o.idle, "idle", 9000, "connections in the idle scenario")
	flags.IntVar(&o.messages, "messages", 1_000_000, "stored messages of the larger server in the api suite's paging scenario")
	flags.IntSliceVar(&o.chunks, "chunks", []int{10_000, targetChunks}, "sizes of the base in the knowledge suite's scale scenario")
	flags.StringVar(&o.xquad, "xquad", os.Getenv("XQUAD"), "the `folder` with XQuAD, for the knowledge suite's recall scenario")
	flags.StringVar(&o.cpuProfiles, "cpuprofile", "", "write each node's CPU profile of each window into this `folder`; skews the figures")
	flags.StringVar(&o.heapProfiles, "heapprofile", "", "write each node's heap profile of each trial into this `folder`; skews the figures")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	o.suite = flags.Arg(0)
	switch {
	case flags.NArg() != 1:
		return o, errors.New("name one suite: one-node, cluster, api, workflow, knowledge, interfaces, capacity, abuse or soak; --help lists the flags")
	case min(o.conversations, o.rate, o.readers, o.watchers, o.idle) < 1:
		return o, errors.New("sizes must be at least 1")
	case o.rounds < 0 || o.warmup < 0:
		return o, errors.New("--rounds and --warmup cannot be negative")
	case o.duration < time.Second/time.Duration(o.rate):
		return o, errors.New("--duration is too short to hold a token")
	}
	return o, nil
}
