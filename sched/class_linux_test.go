package sched

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

const ms = time.Millisecond

// checkPrivileged is check for a setting that Linux may forbid.
func checkPrivileged(t *testing.T, err error) {
	t.Helper()
	if errors.Is(err, os.ErrPermission) && !onLagom() {
		t.Skip(err)
	}
	check(t, err)
}

func TestClassIsInForce(t *testing.T) {
	const reset = unix.SCHED_FLAG_RESET_ON_FORK
	for _, test := range []struct {
		name     string
		settings []Setting
		want     unix.SchedAttr
	}{
		{"batch with nice", []Setting{Batch, MaxNice}, unix.SchedAttr{Policy: unix.SCHED_BATCH, Nice: 19}},
		{"idle", []Setting{Idle}, unix.SchedAttr{Policy: unix.SCHED_IDLE, Nice: currentNice()}},
		{"the last counts", []Setting{FIFO(1), Other, MaxNice}, unix.SchedAttr{Nice: 19}},
		{"fifo", []Setting{FIFO(MinPriority)}, unix.SchedAttr{Policy: unix.SCHED_FIFO, Priority: 1, Flags: reset}},
		{"rr", []Setting{RR(MaxPriority)}, unix.SchedAttr{Policy: unix.SCHED_RR, Priority: 99, Flags: reset}},
		{"deadline", []Setting{Deadline{5 * ms, 20 * ms, 30 * ms}}, unix.SchedAttr{Policy: unix.SCHED_DEADLINE, Flags: reset, Runtime: 5e6, Deadline: 20e6, Period: 30e6}},
		{"deadline at the period's end", []Setting{Deadline{Runtime: 5 * ms, Period: 30 * ms}}, unix.SchedAttr{Policy: unix.SCHED_DEADLINE, Flags: reset, Runtime: 5e6, Deadline: 30e6, Period: 30e6}},
	} {
		t.Run(test.name, func(t *testing.T) {
			var got *unix.SchedAttr
			var err error
			checkPrivileged(t, Run(func() { got, err = attributes() }, test.settings...))
			check(t, err)
			got.Size, got.Util_min, got.Util_max = 0, 0, 0
			if got.Policy != unix.SCHED_DEADLINE {
				got.Runtime = 0 // the kernel's own slice
			}
			if *got != test.want {
				t.Errorf("got %+v, want %+v", *got, test.want)
			}
		})
	}
}

func TestBadClassIsAnErrorAndNothingRuns(t *testing.T) {
	for _, test := range []struct {
		settings []Setting
		want     string
	}{
		{[]Setting{FIFO(0)}, "FIFO priority 0 is out of range"},
		{[]Setting{RR(100)}, "RR priority 100 is out of range"},
		{[]Setting{Fair(1)}, "fair class 1 is unknown"},
		{[]Setting{Deadline{}}, "period 0s is out of range"},
		{[]Setting{Deadline{Runtime: ms, Period: MaxPeriod + 1}}, "is out of range"},
		{[]Setting{Deadline{Runtime: MinRuntime - 1, Period: ms}}, "impossible"},
		{[]Setting{Deadline{2 * ms, ms, 3 * ms}}, "impossible"},
		{[]Setting{Deadline{ms, 3 * ms, 2 * ms}}, "impossible"},
		{[]Setting{Nice(5), FIFO(1)}, "no effect under FIFO"},
		{[]Setting{Idle, MinSlice}, "no effect under IDLE"},
	} {
		err := Run(func() { t.Errorf("%v: the function ran", test.settings) }, test.settings...)
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%v: got %v, want %q", test.settings, err, test.want)
		}
	}
}

func TestBandwidthIsRefusedUntilItsThreadEnds(t *testing.T) {
	if !onLagom() {
		t.Skip("Linux frees bandwidth some time later, and shares it with other programs")
	}
	most := []Setting{Deadline{Runtime: 60 * ms, Period: 100 * ms}, lastCPU(t)}
	for range 20 {
		release := make(chan struct{})
		first, err := Go(func() { <-release }, most...)
		check(t, err)
		if err := Run(func() {}, most...); !errors.Is(err, unix.EBUSY) {
			t.Errorf("a second thread: got %v, want EBUSY", err)
		}
		close(release)
		first.Wait()
	}
}
