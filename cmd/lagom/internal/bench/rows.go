// Package bench measures Lagom, and Linux beside it, by booting them in QEMU
// with the guest program cmd/bench. It also stores and presents the results.
package bench

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/lagom-os/lagom/cmd/internal/trial"
)

// A Row is one figure of the results. Less is better, except for a throughput or a rate.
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
	requestRate  unit = "requests/s"
)

// A setup is a kind of machine. The trials of a setup share one boot, unless it says otherwise.
type setup uint8

const (
	starting       setup = iota // the default machine, timed by the host
	timed                       // two CPUs and the real clock
	counted                     // one CPU, whose clock counts instructions
	countedSlow                 // the same, at 8 ns an instruction
	plainFast                   // as counted, in a boot where no trial has set a priority
	plainMedium                 // the same, at 2 ns an instruction
	plainSlow                   // at 8 ns
	looped                      // as plainFast, with trial.Service for the guest
	loopedLoad                  // as counted, with trial.Service for a server beside the guest
	serving                     // one CPU, the real clock and a network card, with the host for a client
	loaded                      // the same, at half the rate that serving has found
	servingCounted              // as serving, but the clock counts instructions while the CPU is busy
	stressed                    // as counted, with more memory; it takes minutes, and runs once
	watched                     // two CPUs that take turns, with QEMU's log; each row has one boot, however many runs there are
)

// isWallClock reports whether s's figures depend on the host.
func (s setup) isWallClock() bool {
	return s == starting || s == timed || s == serving || s == loaded || s == servingCounted
}

func (s setup) String() string {
	return [...]string{
		"start", "times", "counts", "counts at 8 ns", "plain Go at 1 ns", "plain Go at 2 ns", "plain Go at 8 ns",
		"loopback", "loopback under load", "serving", "serving under load", "serving, counted", "worst case", "interrupts off",
	}[s]
}

// rateRow sets the load for the rows of the setup loaded.
const rateRow = "http/rate"

var rows = []Row{
	{Name: "start", unit: nanoseconds, setup: starting, trials: of(trial.Start), figure: value, target: ofLinux(0.1)},
	{Name: "wakeup/p50", unit: nanoseconds, setup: timed, trials: of(trial.Wakeup), figure: p50, target: ofLinux(1.0 / 3)},
	{Name: "wakeup/p99", unit: nanoseconds, setup: timed, trials: of(trial.Wakeup), figure: p99, target: ofLinux(0.03)},
	{Name: "wakeup/counted/p50", unit: nanoseconds, setup: countedSlow, trials: of(trial.LocalWakeup), figure: p50, target: ofLinux(1.0 / 3)},
	{Name: "wakeup/counted/p99", unit: nanoseconds, setup: countedSlow, trials: of(trial.LocalWakeup), figure: p99, target: ofLinux(0.03)},
	{Name: "timer/p50", unit: nanoseconds, setup: timed, trials: of(trial.Timer), figure: p50},
	{Name: "timer/p99", unit: nanoseconds, setup: timed, trials: of(trial.Timer), figure: p99},
	{Name: "service/alone", unit: nanoseconds, setup: timed, trials: of(trial.ServiceAlone), figure: p99},
	{Name: "service/beside", unit: nanoseconds, setup: timed, trials: of(trial.ServiceBeside), figure: p99},
	{Name: "service/ratio", unit: times, setup: timed, trials: of(trial.ServiceBeside, trial.ServiceAlone), figure: p99},
	{Name: "service/counted", unit: times, setup: countedSlow, trials: of(trial.ServiceBeside, trial.ServiceAlone), figure: p99, target: atMost(1.2)},
	{Name: "switch/lone", unit: instructions, setup: counted, trials: of(trial.YieldAlone), figure: value, target: ofLinux(1.0 / 3)},
	{Name: "switch/pair", unit: instructions, setup: counted, trials: of(trial.YieldPair), figure: value, target: ofLinux(1.0 / 3)},
	{Name: "switch/futex", unit: instructions, setup: counted, trials: of(trial.FutexTrip), figure: value, target: ofLinux(1.0 / 3)},
	{Name: "switch/raw", unit: instructions, setup: counted, trials: of(trial.YieldRaw), figure: value, target: ofLinux(1.0 / 3)},
	{Name: "switch/programs", unit: instructions, setup: counted, trials: of(trial.YieldPrograms), figure: value, target: ofLinux(1.0 / 3)},
	{Name: "pipe/trip", unit: instructions, setup: counted, trials: of(trial.PipeTrip), figure: value, target: ofLinux(0.75)},
	{Name: "net/tcp", unit: instructions, setup: looped, trials: of(trial.TCPTrip), figure: value, target: ofLinux(0.5)},
	{Name: "net/udp", unit: instructions, setup: looped, trials: of(trial.UDPTrip), figure: value, target: ofLinux(0.5)},
	{Name: "net/connect", unit: instructions, setup: looped, trials: of(trial.Connect), figure: value, target: ofLinux(0.5)},
	{Name: "net/http", unit: instructions, setup: looped, trials: of(trial.HTTPRequest), figure: value, target: ofLinux(0.9)},
	{Name: "net/bulk", unit: instructions, setup: looped, trials: of(trial.Bulk), figure: value, target: ofLinux(1)},
	{Name: "file/cycle", unit: instructions, setup: looped, trials: of(trial.FileCycle), figure: value, target: ofLinux(0.5)},
	{Name: "net/crowd", unit: instructions, setup: looped, trials: of(trial.CrowdedTrip), figure: value, target: ofLinux(0.5)},
	{Name: "http/first", unit: nanoseconds, setup: serving, trials: of(trial.FirstAnswer), figure: value, target: ofLinux(0.05)},
	{Name: rateRow, unit: requestRate, setup: serving, trials: of(trial.PeakRate), figure: value, target: target{ofLinux: 1.3, isLeast: true}},
	{Name: "http/count", unit: instructions, setup: servingCounted, trials: of(trial.RequestCost), figure: value, target: ofLinux(1 / 1.3)},
	{Name: "http/nice0", unit: nanoseconds, setup: loaded, trials: of(trial.BesideNice0), figure: p99, target: ofLinux(1.0 / 3)},
	{Name: "http/nice19", unit: nanoseconds, setup: loaded, trials: of(trial.BesideNice19), figure: p99, target: ofLinux(1.0 / 3)},
	{Name: "loop/nice0/p50", unit: nanoseconds, setup: loopedLoad, trials: of(trial.CallBesideNice0), figure: p50},
	{Name: "loop/nice0/p99", unit: nanoseconds, setup: loopedLoad, trials: of(trial.CallBesideNice0), figure: p99, target: ofLinux(1.0 / 3)},
	{Name: "loop/nice19/p50", unit: nanoseconds, setup: loopedLoad, trials: of(trial.CallBesideNice19), figure: p50},
	{Name: "loop/nice19/p99", unit: nanoseconds, setup: loopedLoad, trials: of(trial.CallBesideNice19), figure: p99, target: ofLinux(1.0 / 3)},
	{Name: "decide/few", unit: instructions, setup: counted, trials: of(trial.DecideFew), figure: value},
	{Name: "decide/many", unit: instructions, setup: counted, trials: of(trial.DecideMany), figure: value},
	{Name: "decide/sleepers", unit: instructions, setup: counted, trials: of(trial.DecideSleepers), figure: value},
	{Name: "decide/many/ratio", unit: times, setup: counted, trials: of(trial.DecideMany, trial.DecideFew), figure: value, target: atMost(4)},
	{Name: "decide/sleepers/ratio", unit: times, setup: counted, trials: of(trial.DecideSleepers, trial.DecideFew), figure: value, target: atMost(1.1)},
	{Name: "timer/count", unit: instructions, setup: counted, trials: of(trial.QuickTimer), figure: p50, target: ofLinux(1.0 / 3)},
	{Name: "worst", unit: instructions, setup: stressed, trials: of(trial.WorstTimer), figure: value, target: target{limit: 15_000, fixed: true, ofLinux: 1}},
	{Name: "off/lab", unit: instructions, setup: watched, trials: of(trial.Lab), figure: value, target: atMost(20_000), lagomOnly: true},
	{Name: "off/exit", unit: instructions, setup: watched, trials: of(trial.Exit), figure: value, target: atMost(20_000), lagomOnly: true},
	{Name: "go/nice19", unit: thousandths, setup: timed, trials: of(trial.Share), figure: value},
	{Name: "go/nice19/counted", unit: thousandths, setup: countedSlow, trials: of(trial.Share), figure: value, target: atMost(30)},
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
	return slices.DeleteFunc(slices.Clone(rows), func(r Row) bool { return r.setup == watched || r.setup == stressed })
}

// Programs returns those that some rows need besides the guest.
func Programs(rows []Row) (needed []trial.Child) {
	for _, r := range rows {
		for _, name := range r.trials {
			child, has := trial.Children[name]
			if name.InService() {
				child, has = trial.Service, true
			}
			if has && !slices.Contains(needed, child) {
				needed = append(needed, child)
			}
		}
	}
	return needed
}

// Select returns the rows whose names match a regular expression, and any that those depend on.
func Select(pattern string) ([]Row, error) {
	wanted, err := regexp.Compile(pattern)
	if err != nil {
		return nil, err
	}
	needsRate := slices.ContainsFunc(rows, func(r Row) bool { return r.setup == loaded && wanted.MatchString(r.Name) })
	chosen := slices.DeleteFunc(slices.Clone(rows), func(r Row) bool { return !wanted.MatchString(r.Name) && !(needsRate && r.Name == rateRow) })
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
