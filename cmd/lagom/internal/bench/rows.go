// Package bench measures Lagom, and Linux beside it, by booting them in QEMU
// with the guest program cmd/bench. It also stores and presents the results.
package bench

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/lagom-os/lagom/cmd/internal/trial"
)

// A Row is one figure of the results. Less is better, except for a throughput.
type Row struct {
	Name      string
	unit      unit
	setup     setup
	trials    []trial.Name
	figure    func(trial.Report) float64 // of the one trial; with two, the row is the first's over the second's
	target    target
	lagomOnly bool
}

// A unit is named as in Go's benchmarks.
type unit string

const (
	nanoseconds  unit = "ns/op"
	instructions unit = "instructions/op"
	thousandths  unit = "permille"
	bytesEach    unit = "B/op"
	times        unit = "ratio"
	events       unit = "events/op"
	throughput   unit = "MB/s"
)

// A setup is a kind of machine. The trials of a setup share one boot, unless it says otherwise.
type setup uint8

const (
	starting    setup = iota // the default machine, timed by the host
	timed                    // two CPUs and the real clock
	counted                  // one CPU, whose clock counts instructions
	plainFast                // as counted, in a boot where no trial has set a priority
	plainMedium              // the same, at 2 ns an instruction
	plainSlow                // at 8 ns
	watched                  // two CPUs that take turns, with QEMU's log; each row has one boot, however many runs there are
)

func (s setup) String() string {
	return [...]string{"start", "times", "counts", "plain Go at 1 ns", "plain Go at 2 ns", "plain Go at 8 ns", "interrupts off"}[s]
}

// A target is the most that Lagom's median may be, or the least. The zero value is none.
type target struct {
	exists  bool
	limit   float64
	ofLinux bool // the limit is a multiple of Linux's median
	isLeast bool
}

func atMost(limit float64) target  { return target{exists: true, limit: limit} }
func atLeast(limit float64) target { return target{exists: true, limit: limit, isLeast: true} }
func ofLinux(limit float64) target { return target{exists: true, limit: limit, ofLinux: true} }

var rows = []Row{
	{Name: "start", unit: nanoseconds, setup: starting, trials: of(trial.Start), figure: value, target: ofLinux(0.1)},
	{Name: "wakeup/p50", unit: nanoseconds, setup: timed, trials: of(trial.Wakeup), figure: p50, target: ofLinux(0.5)},
	{Name: "wakeup/p99", unit: nanoseconds, setup: timed, trials: of(trial.Wakeup), figure: p99, target: ofLinux(0.1)},
	{Name: "timer/p50", unit: nanoseconds, setup: timed, trials: of(trial.Timer), figure: p50, target: ofLinux(0.5)},
	{Name: "timer/p99", unit: nanoseconds, setup: timed, trials: of(trial.Timer), figure: p99, target: ofLinux(0.5)},
	{Name: "service/alone", unit: nanoseconds, setup: timed, trials: of(trial.ServiceAlone), figure: p99},
	{Name: "service/beside", unit: nanoseconds, setup: timed, trials: of(trial.ServiceBeside), figure: p99},
	{Name: "service/ratio", unit: times, setup: timed, trials: of(trial.ServiceBeside, trial.ServiceAlone), figure: p99, target: atMost(1.2)},
	{Name: "switch/lone", unit: instructions, setup: counted, trials: of(trial.YieldAlone), figure: value, target: ofLinux(1.0 / 3)},
	{Name: "switch/pair", unit: instructions, setup: counted, trials: of(trial.YieldPair), figure: value, target: ofLinux(1.0 / 3)},
	{Name: "switch/futex", unit: instructions, setup: counted, trials: of(trial.FutexTrip), figure: value, target: ofLinux(1.0 / 3)},
	{Name: "pipe/trip", unit: instructions, setup: counted, trials: of(trial.PipeTrip), figure: value, target: ofLinux(1)},
	{Name: "decide/few", unit: instructions, setup: counted, trials: of(trial.DecideFew), figure: value},
	{Name: "decide/many", unit: instructions, setup: counted, trials: of(trial.DecideMany), figure: value},
	{Name: "decide/sleepers", unit: instructions, setup: counted, trials: of(trial.DecideSleepers), figure: value},
	{Name: "decide/many/ratio", unit: times, setup: counted, trials: of(trial.DecideMany, trial.DecideFew), figure: value, target: atMost(4)},
	{Name: "decide/sleepers/ratio", unit: times, setup: counted, trials: of(trial.DecideSleepers, trial.DecideFew), figure: value, target: atMost(1.1)},
	{Name: "off/lab", unit: instructions, setup: watched, trials: of(trial.Lab), figure: value, target: atMost(20_000), lagomOnly: true},
	{Name: "off/exit", unit: instructions, setup: watched, trials: of(trial.Exit), figure: value, target: atMost(20_000), lagomOnly: true},
	{Name: "go/nice19", unit: thousandths, setup: timed, trials: of(trial.Share), figure: value, target: atMost(30)},
	{Name: "go/sleep", unit: nanoseconds, setup: timed, trials: of(trial.Sleep), figure: p50},
	{Name: "go/collect", unit: nanoseconds, setup: timed, trials: of(trial.Collect), figure: mean},
	{Name: "go/yield", unit: nanoseconds, setup: timed, trials: of(trial.YieldToSibling), figure: p50},
	{Name: "plain/sleep/p50", unit: nanoseconds, setup: plainFast, trials: of(trial.SleepAlone), figure: p50, target: atMost(10e3)},
	{Name: "plain/sleep/p99", unit: nanoseconds, setup: plainFast, trials: of(trial.SleepAlone), figure: p99, target: atMost(50e3)},
	{Name: "plain/ticks", unit: thousandths, setup: plainFast, trials: of(trial.TicksLost), figure: value, target: atMost(10)},
	{Name: "plain/wakes", unit: events, setup: plainFast, trials: of(trial.WakesPerTick), figure: value, target: atMost(1.5)},
	{Name: "plain/busy/p50", unit: nanoseconds, setup: plainSlow, trials: of(trial.SleepBesideBusy), figure: p50, target: atMost(0.5e6)},
	{Name: "plain/busy/p99", unit: nanoseconds, setup: plainSlow, trials: of(trial.SleepBesideBusy), figure: p99, target: atMost(2e6)},
	{Name: "plain/garbage/p99", unit: nanoseconds, setup: plainSlow, trials: of(trial.SleepBesideGarbage), figure: p99, target: atMost(4e6)},
	{Name: "plain/read/p99", unit: nanoseconds, setup: plainSlow, trials: of(trial.ReadBesideBusy), figure: p99, target: ofLinux(0.1)},
	{Name: "plain/control/missed", unit: events, setup: plainMedium, trials: of(trial.Control), figure: value},
	{Name: "plain/control/unexplained", unit: events, setup: plainMedium, trials: of(trial.Control), figure: unexcused, target: atMost(0)},
	{Name: "plain/timers", unit: instructions, setup: plainFast, trials: of(trial.ManyTimers), figure: value},
	{Name: "compute/time", unit: nanoseconds, setup: timed, trials: of(trial.Compute), figure: value, target: ofLinux(1)},
	{Name: "compute/count", unit: instructions, setup: counted, trials: of(trial.Compute), figure: value, target: ofLinux(1)},
	{Name: "allocate/time", unit: nanoseconds, setup: timed, trials: of(trial.Allocate), figure: value, target: ofLinux(1)},
	{Name: "allocate/count", unit: instructions, setup: counted, trials: of(trial.Allocate), figure: value, target: ofLinux(1)},
	{Name: "stream/copy", unit: throughput, setup: timed, trials: of(trial.StreamCopy), figure: value, target: atLeast(5), lagomOnly: true},
	{Name: "stream/lines", unit: throughput, setup: timed, trials: of(trial.StreamLines), figure: value, lagomOnly: true},
	{Name: "memory/task", unit: bytesEach, setup: counted, trials: of(trial.TaskMemory), figure: value, target: atMost(32 << 10), lagomOnly: true},
}

func of(trials ...trial.Name) []trial.Name { return trials }

func value(r trial.Report) float64 { return r.Value }
func p50(r trial.Report) float64   { return float64(percentile(r.Samples, 50)) }
func p99(r trial.Report) float64   { return float64(percentile(r.Samples, 99)) }

func unexcused(r trial.Report) float64 { return max(r.Value-r.Excused, 0) }

func mean(r trial.Report) (nanoseconds float64) {
	for _, sample := range r.Samples {
		nanoseconds += float64(sample)
	}
	return nanoseconds / float64(len(r.Samples))
}

// from returns the row's figure, given the reports of its trials.
func (r Row) from(reports map[trial.Name]trial.Report) float64 {
	figure := r.figure(reports[r.trials[0]])
	if len(r.trials) > 1 {
		figure /= r.figure(reports[r.trials[1]])
	}
	return figure
}

// Usual returns all the rows but those that take minutes each.
func Usual() []Row {
	return slices.DeleteFunc(slices.Clone(rows), func(r Row) bool { return r.setup == watched })
}

// Children returns the programs that some rows need besides the guest.
func Children(rows []Row) map[trial.Name]trial.Child {
	needed := maps.Clone(trial.Children)
	maps.DeleteFunc(needed, func(name trial.Name, _ trial.Child) bool {
		return !slices.ContainsFunc(rows, func(r Row) bool { return slices.Contains(r.trials, name) })
	})
	return needed
}

// Select returns the rows whose names match a regular expression.
func Select(pattern string) ([]Row, error) {
	wanted, err := regexp.Compile(pattern)
	if err != nil {
		return nil, err
	}
	chosen := slices.DeleteFunc(slices.Clone(rows), func(r Row) bool { return !wanted.MatchString(r.Name) })
	if len(chosen) == 0 {
		return nil, fmt.Errorf("no row matches; there are %s", names(rows))
	}
	return chosen, nil
}

func names(rows []Row) string {
	var names []string
	for _, r := range rows {
		names = append(names, r.Name)
	}
	return strings.Join(names, ", ")
}
