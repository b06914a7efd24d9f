package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"syscall"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/latency"
)

// The flags with one letter mean what they do to cyclictest.
var (
	priorityFlag  = flag{name: "-p", long: "--priority", value: "PRIO", help: "run under FIFO at this priority (default 0: OTHER)"}
	intervalFlag  = flag{name: "-i", long: "--interval", value: "US", help: "from one sample to the next (default 1000)"}
	loopsFlag     = flag{name: "-l", long: "--loops", value: "N", help: "stop after N samples; 0 runs until Ctrl-C"}
	durationFlag  = flag{name: "-D", long: "--duration", value: "SECONDS", help: "stop after this long (default 5, without -l)"}
	timersFlag    = flag{name: "-t", long: "--threads", value: "[N]", optional: true, help: "how many threads (default: one for each CPU)"}
	affinityFlag  = flag{name: "-a", long: "--affinity", value: "[CPUS]", optional: true, help: "pin them in turn to these, such as 1,3-5"}
	binsFlag      = flag{name: "-h", long: "--histogram", value: "US", help: "list the samples of each microsecond below US"}
	quietFlag     = flag{name: "-q", long: "--quiet", help: "print the table and no bars"}
	breakFlag     = flag{name: "-b", long: "--breaktrace", value: "US", help: "trace, and freeze at the first sample above US"}
	loadFlag      = flag{name: "-load", value: "N", help: "add N spinners to each CPU that is measured"}
	stallModeFlag = flag{name: "-stalls", help: "look for stalls of the machine instead"}
)

const maxLatencyThreads = 256

func latencyCommand() *command {
	return &command{
		name: "latency",
		flags: []flag{
			priorityFlag, intervalFlag, loopsFlag, durationFlag, timersFlag, affinityFlag, binsFlag, quietFlag,
			breakFlag, loadFlag, stallModeFlag, jsonFlag,
		},
		summary: "measure how late a timer thread wakes on each CPU",
		detail: `Measure how late threads wake from timed sleeps, as cyclictest does. Nothing is
printed until the end, which Ctrl-C brings at once.

With -stalls, each thread instead spins with interrupts off for half of every
interval, and a sample is the longest gap that it saw. No task or interrupt can
cause one, so it is the firmware's or the hypervisor's.

  latency -p 90 -load 2 -D 1m       latency -stalls       latency -p 90 -b 200`,
		standsIn: []string{"cyclictest", "hwlatdetect"},
		run:      measureLatency,
	}
}

func measureLatency(c *call) error {
	plan, err := latencyPlan(c)
	if err != nil {
		return err
	}
	load, err := parseInt("load", c.value(loadFlag, "0"), 0, 64)
	if err != nil {
		return err
	}
	c.paragraph(describePlan(plan, load))
	if err := c.kernel.Flush(&abi.Flush{Within: 2 * time.Second}); err != nil {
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
	return cmp.Or(printLatency(c, plan, results), c.ctx.Err())
}

func latencyPlan(c *call) (*latency.Plan, error) {
	var plan latency.Plan
	var errs [7]error
	plan.CPUs, errs[0] = latencyCPUs(c)
	plan.Priority, errs[1] = parseInt("priority", c.value(priorityFlag, "0"), 0, abi.MaxPriority)
	plan.Interval, errs[2] = timeRange{"interval", "us", 10 * time.Microsecond, time.Second}.parse(c.value(intervalFlag, "1000"))
	plan.Loops, errs[3] = parseInt("loops", c.value(loopsFlag, "0"), 0, math.MaxInt32)
	if c.has(durationFlag) || !c.has(loopsFlag) {
		plan.Duration, errs[4] = timeRange{"duration", "s", time.Millisecond, 365 * 24 * time.Hour}.parse(c.value(durationFlag, "5"))
	}
	if c.has(binsFlag) {
		var limit time.Duration
		limit, errs[5] = timeRange{"histogram", "us", time.Microsecond, 100 * time.Millisecond}.parse(c.value(binsFlag, ""))
		plan.Bins = int(limit.Microseconds())
	}
	if c.has(breakFlag) {
		plan.Break, errs[6] = timeRange{"limit", "us", time.Microsecond, time.Minute}.parse(c.value(breakFlag, ""))
	}
	if c.has(stallModeFlag) {
		plan.Window = min(plan.Interval/2, abi.MaxStallWindow)
	}
	return &plan, cmp.Or(errs[:]...)
}

// latencyCPUs returns the CPU of each thread.
func latencyCPUs(c *call) ([]abi.CPU, error) {
	system, err := readSystem(c.kernel)
	if err != nil {
		return nil, err
	}
	last := abi.CPU(system.CPUs - 1)
	set, err := parseCPUList(cmp.Or(c.value(affinityFlag, ""), fmt.Sprint("0-", last)), last)
	if err != nil {
		return nil, err
	}
	threads, err := parseInt("threads", cmp.Or(c.value(timersFlag, ""), fmt.Sprint(set.Len())), 1, maxLatencyThreads)
	return slices.Repeat(slices.Collect(set.All()), threads)[:threads], err
}

func describePlan(plan *latency.Plan, load int) string {
	s := fmt.Sprintf("How late a timer wakes a thread, every %s", brief(plan.Interval))
	if plan.Window != 0 {
		s = fmt.Sprintf("The longest stall in %s with interrupts off, every %s", brief(plan.Window), brief(plan.Interval))
	}
	if plan.Priority != 0 {
		s += fmt.Sprintf(", under FIFO %d", plan.Priority)
	}
	if load > 0 {
		s += ", beside " + plural(load, "spinner")
	}
	return s + ":"
}

// startLoad returns the spinners that it has started, even with an error.
func startLoad(c *call, cpus []abi.CPU, each int) (ids []abi.TaskID, err error) {
	for _, cpu := range slices.Compact(slices.Sorted(slices.Values(cpus))) {
		for range each {
			spinner := abi.Spin{Affinity: 1 << cpu}
			if err := c.kernel.Spin(&spinner); err != nil {
				return ids, explainProbe(err)
			}
			ids = append(ids, spinner.ID)
		}
	}
	return ids, nil
}

func endLoad(c *call, spinners []abi.TaskID) error {
	if err := c.send(sigKill, spinners); !errors.Is(err, c.ctx.Err()) {
		return err
	}
	return nil // after Ctrl-C they end all the same, and the results are still wanted
}

// measureTraced sees to it that a trace is recording, if the plan may freeze one.
// A trace that it started is kept only if the plan did.
func measureTraced(c *call, plan *latency.Plan) ([]*latency.Result, error) {
	if plan.Break == 0 {
		return c.kernel.Measure(c.ctx, plan)
	}
	started := c.kernel.Trace(&abi.Trace{Action: abi.StartTrace})
	if started != nil && started != syscall.EBUSY {
		return nil, explainTrace(started)
	}
	results, err := c.kernel.Measure(c.ctx, plan)
	if started == nil && breaker(results) == nil {
		err = cmp.Or(err, clearTrace(c))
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
