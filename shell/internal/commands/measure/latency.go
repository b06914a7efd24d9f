// Package measure has the commands that put the scheduler to a test: latency,
// sched probe, selftest, and spin, which makes load.
package measure

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"syscall"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/commands/tracing"
	"github.com/lagom-os/lagom/shell/internal/format"
	"github.com/lagom-os/lagom/shell/internal/interp"
	"github.com/lagom-os/lagom/shell/internal/latency"
	"github.com/lagom-os/lagom/shell/internal/parse"
	"github.com/lagom-os/lagom/shell/internal/sys"
)

// The flags with one letter mean what they do to cyclictest.
var (
	priorityFlag  = interp.Flag{Name: "-p", Long: "--priority", Value: "PRIO", Help: "run under FIFO at this priority (default 0: OTHER)"}
	intervalFlag  = interp.Flag{Name: "-i", Long: "--interval", Value: "US", Help: "from one sample to the next (default 1000)"}
	loopsFlag     = interp.Flag{Name: "-l", Long: "--loops", Value: "N", Help: "stop after N samples; 0 runs until Ctrl-C"}
	durationFlag  = interp.Flag{Name: "-D", Long: "--duration", Value: "SECONDS", Help: "stop after this long (default 5, without -l)"}
	timersFlag    = interp.Flag{Name: "-t", Long: "--threads", Value: "[N]", Optional: true, Help: "how many threads (default: one for each CPU)"}
	affinityFlag  = interp.Flag{Name: "-a", Long: "--affinity", Value: "[CPUS]", Optional: true, Help: "pin them in turn to these, such as 1,3-5"}
	binsFlag      = interp.Flag{Name: "-h", Long: "--histogram", Value: "US", Help: "list the samples of each microsecond below US"}
	quietFlag     = interp.Flag{Name: "-q", Long: "--quiet", Help: "print the table and no bars"}
	breakFlag     = interp.Flag{Name: "-b", Long: "--breaktrace", Value: "US", Help: "trace, and freeze at the first sample above US"}
	loadFlag      = interp.Flag{Name: "-load", Value: "N", Help: "add N spinners to each CPU that is measured"}
	stallModeFlag = interp.Flag{Name: "-stalls", Help: "look for stalls of the machine instead"}
)

const maxLatencyThreads = 256

// Latency returns the command latency.
func Latency() *interp.Command {
	return &interp.Command{
		Name: "latency",
		Flags: []interp.Flag{
			priorityFlag, intervalFlag, loopsFlag, durationFlag, timersFlag, affinityFlag, binsFlag, quietFlag,
			breakFlag, loadFlag, stallModeFlag, interp.JSONFlag,
		},
		Summary: "measure how late a timer thread wakes on each CPU",
		Detail: `Measure how late threads wake from timed sleeps, as cyclictest does. Nothing is
printed until the end, which Ctrl-C brings at once.

With -stalls, each thread instead spins with interrupts off for half of every
interval, and a sample is the longest gap that it saw. No task or interrupt can
cause one, so it is the firmware's or the hypervisor's.

  latency -p 90 -load 2 -D 1m       latency -stalls       latency -p 90 -b 200`,
		SuggestFor: []string{"cyclictest", "hwlatdetect"},
		Run:        measureLatency,
	}
}

func measureLatency(c *interp.Call) error {
	plan, err := latencyPlan(c)
	if err != nil {
		return err
	}
	load, err := parse.Int("load", c.Value(loadFlag, "0"), 0, 64)
	if err != nil {
		return err
	}
	c.Paragraph(describePlan(plan, load))
	if err := c.Kernel.Flush(&abi.Flush{Within: 2 * time.Second}); err != nil {
		return err
	}
	spinners, err := startLoad(c, plan.CPUs, load)
	var results []*latency.Result
	if err == nil {
		results, err = measureTraced(c, plan)
	}
	if err := cmp.Or(err, endLoad(c, spinners)); err != nil {
		return err
	}
	return cmp.Or(printLatency(c, plan, results), c.Context.Err())
}

func latencyPlan(c *interp.Call) (*latency.Plan, error) {
	var plan latency.Plan
	var errs [7]error
	plan.CPUs, errs[0] = latencyCPUs(c)
	plan.Priority, errs[1] = parse.Int("priority", c.Value(priorityFlag, "0"), 0, abi.MaxPriority)
	plan.Interval, errs[2] = parse.Time("interval", "us", 10*time.Microsecond, time.Second).Parse(c.Value(intervalFlag, "1000"))
	plan.Loops, errs[3] = parse.Int("loops", c.Value(loopsFlag, "0"), 0, math.MaxInt32)
	if c.Has(durationFlag) || !c.Has(loopsFlag) {
		plan.Duration, errs[4] = parse.Time("duration", "s", time.Millisecond, 365*24*time.Hour).Parse(c.Value(durationFlag, "5"))
	}
	if c.Has(binsFlag) {
		var limit time.Duration
		limit, errs[5] = parse.Time("histogram", "us", time.Microsecond, 100*time.Millisecond).Parse(c.Value(binsFlag, ""))
		plan.Bins = int(limit.Microseconds())
	}
	if c.Has(breakFlag) {
		plan.Break, errs[6] = parse.Time("limit", "us", time.Microsecond, time.Minute).Parse(c.Value(breakFlag, ""))
	}
	if c.Has(stallModeFlag) {
		plan.Window = min(plan.Interval/2, abi.MaxStallWindow)
	}
	return &plan, cmp.Or(errs[:]...)
}

// latencyCPUs returns the CPU of each thread.
func latencyCPUs(c *interp.Call) ([]abi.CPU, error) {
	system, err := sys.ReadSystem(c.Kernel)
	if err != nil {
		return nil, err
	}
	last := abi.CPU(system.CPUs - 1)
	set, err := parse.CPUList(cmp.Or(c.Value(affinityFlag, ""), fmt.Sprint("0-", last)), last)
	if err != nil {
		return nil, err
	}
	threads, err := parse.Int("threads", cmp.Or(c.Value(timersFlag, ""), fmt.Sprint(set.Len())), 1, maxLatencyThreads)
	return slices.Repeat(slices.Collect(set.All()), threads)[:threads], err
}

func describePlan(plan *latency.Plan, load int) string {
	s := fmt.Sprintf("How late a timer wakes a thread, every %s", format.Duration(plan.Interval))
	if plan.Window != 0 {
		s = fmt.Sprintf("The longest stall in %s with interrupts off, every %s", format.Duration(plan.Window), format.Duration(plan.Interval))
	}
	if plan.Priority != 0 {
		s += fmt.Sprintf(", under FIFO %d", plan.Priority)
	}
	if load > 0 {
		s += ", beside " + format.Plural(load, "spinner")
	}
	return s + ":"
}

// startLoad returns the spinners that it has started, even with an error.
func startLoad(c *interp.Call, cpus []abi.CPU, each int) (ids []abi.TaskID, err error) {
	for _, cpu := range slices.Compact(slices.Sorted(slices.Values(cpus))) {
		for range each {
			spinner := abi.Spin{Affinity: 1 << cpu}
			if err := c.Kernel.Spin(&spinner); err != nil {
				return ids, explainProbe(err)
			}
			ids = append(ids, spinner.ID)
		}
	}
	return ids, nil
}

func endLoad(c *interp.Call, spinners []abi.TaskID) error {
	if err := c.Send(sys.SigKill, spinners); !errors.Is(err, c.Context.Err()) {
		return err
	}
	return nil // after Ctrl-C they end all the same, and the results are still wanted
}

// measureTraced sees to it that a trace is recording, if the plan may freeze one.
// A trace that it started is kept only if the plan did.
func measureTraced(c *interp.Call, plan *latency.Plan) ([]*latency.Result, error) {
	if plan.Break == 0 {
		return c.Kernel.Measure(c.Context, plan)
	}
	started := c.Kernel.Trace(&abi.Trace{Action: abi.StartTrace})
	if started != nil && started != syscall.EBUSY {
		return nil, tracing.Explain(started)
	}
	results, err := c.Kernel.Measure(c.Context, plan)
	if started == nil && breaker(results) == nil {
		err = cmp.Or(err, tracing.Clear(c))
	}
	return results, err
}

// breaker returns the result that froze the trace, or nil.
func breaker(results []*latency.Result) *latency.Result {
	for _, r := range results {
		if r != nil && r.Broke != 0 {
			return r
		}
	}
	return nil
}
