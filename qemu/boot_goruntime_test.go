//go:build boot

package qemu_test

import (
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lagom-os/lagom/image"
)

var collections = flag.Int("collections", 3000, "how many TestLongNoCollectionStalls times on each architecture")

const cooperation = programs + "cooperation"

// onOneCPU returns the flags for a machine where an instruction takes 1<<shift ns.
func onOneCPU(shift int, bootWords string) []string {
	return []string{"-cpus", "1", "-qemu", fmt.Sprintf("-icount shift=%d,sleep=off", shift), "-append", "selftest=off " + bootWords}
}

func TestBootKernelHelpsGosRuntime(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) { passTests(t, arch, append(onOneCPU(3, ""), cooperation)...) })
}

// At 32 ns an instruction, the shortest loan is spent on the switch to its borrower.
func TestBootLoansGetSomewhereOnASlowMachine(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		passTests(t, arch, append(onOneCPU(5, ""), cooperation, "-run", "TestRealTimeThreadStopsTheWorld", "-stop", "100ms")...)
	})
}

// Short sleeps then need timers=fine.
func TestBootKernelHelpsARuntimeThatItCannotRead(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		passTests(t, arch, append(onOneCPU(3, "goruntime=off timers=fine"), cooperation)...)
	})
}

// wantFigures measures rows of lagom bench, and holds each to a limit.
func wantFigures(t *testing.T, limits map[string]float64) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		var names []string
		for row := range limits {
			names = append(names, row)
		}
		figure := benchFigures(t, arch, "^("+strings.Join(names, "|")+")$")
		for row, most := range limits {
			if got := figure(row); got < 0 || got > most {
				t.Errorf("%s is %v, want at most %v", row, got, most)
			}
		}
	})
}

func TestBootIdleProgramsTimersAreExact(t *testing.T) {
	wantFigures(t, map[string]float64{"plain/sleep/p50": 10e3, "plain/sleep/p99": 50e3, "plain/ticks": 10, "plain/wakes": 1.5})
}

func TestBootGoroutineIsOnTimeBesideABusyOne(t *testing.T) {
	const linuxRead = 20e6 // its p99, on either architecture
	wantFigures(t, map[string]float64{"plain/busy/p50": 0.5e6, "plain/busy/p99": 2e6, "plain/read/p99": linuxRead / 10})
}

func TestBootReadOnlyKernelKeepsTimeButPreemptsNothing(t *testing.T) {
	type report struct{ Samples []time.Duration }
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		o := boot(t, arch, append(onOneCPU(3, "goruntime=readonly"), "../cmd/bench", "-brief", "sleep-alone", "sleep-busy")...).succeeds()
		reports := rows[report](t, strings.ReplaceAll(o.stdout, "report {", "{"), "Samples")
		// This is the bound of plain/sleep/p50, at 8 ns an instruction.
		if alone := slices.Sorted(slices.Values(reports[0].Samples)); alone[len(alone)/2] > 80*time.Microsecond {
			t.Errorf("an idle program's median sleep is %v late", alone[len(alone)/2])
		}
		// Sysmon lets a goroutine run for 10 ms.
		if least := slices.Min(reports[1].Samples); least < 5*time.Millisecond {
			t.Errorf("beside a busy goroutine, a sleep was only %v late", least)
		}
	})
}

func TestBootControlLoopMissesOnlyForPauses(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		o := boot(t, arch, append(onOneCPU(1, ""), "../examples/control", "-n", "400")...).succeeds()
		var missed, explained, reports, compressed, collected int
		var worst string
		_, err := fmt.Sscanf(o.stdout, "missed %d periods in 400 steps; the worst response took %s\n"+
			"pauses that last a period or more can explain %d\nbeside %d reports, %d KiB compressed, and %d collections",
			&missed, &worst, &explained, &reports, &compressed, &collected)
		check(t, err)
		response, err := time.ParseDuration(worst)
		check(t, err)
		// A pause that waited for a starved thread would explain any number of misses.
		if missed > explained || response > 3*time.Millisecond {
			t.Error("want no miss but for a pause, and no response over 3 ms")
		}
		if reports == 0 || compressed == 0 || collected == 0 {
			t.Error("the background did no work")
		}
	})
}

// timeCollections times n beside each of three kinds of starved thread, and logs the slowest.
func timeCollections(t *testing.T, arch image.Arch, bootWord, debug string, n int) {
	patience := bootTimeout + time.Duration(n)*5*time.Second
	said := passTestsWithin(t, patience, arch, append(onOneCPU(3, bootWord), "-env", "GODEBUG="+debug,
		cooperation, "-run", "TestNoCollectionStalls", "-collections", strconv.Itoa(n))...)
	t.Logf("%s %s: %q", bootWord, debug, regexp.MustCompile(`\d+ collections.*|the slowest.*`).FindAllString(said, -1))
}

// The tests of cooperation as a whole have Go's signals on.
func TestBootNoCollectionStallsWithoutSignals(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		timeCollections(t, arch, "goruntime=on", "asyncpreemptoff=1", 5)
		timeCollections(t, arch, "goruntime=off", "asyncpreemptoff=1", 5)
	})
}

func TestLongNoCollectionStalls(t *testing.T) {
	const cases = 2 * 2 * 3
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		for _, bootWord := range []string{"goruntime=on", "goruntime=off"} {
			for _, debug := range []string{"asyncpreemptoff=0", "asyncpreemptoff=1"} {
				t.Run(bootWord+","+debug, func(t *testing.T) { timeCollections(t, arch, bootWord, debug, (*collections+cases-1)/cases) })
			}
		}
	})
}
