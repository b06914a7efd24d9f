package sched

import (
	"os"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestSleepUntilIsNeverEarlyAndFinerThanAMillisecond(t *testing.T) {
	for name, now := range map[string]func() time.Time{
		"monotonic": time.Now,
		"wall":      func() time.Time { return time.Now().Round(0) },
	} {
		late := make([]time.Duration, 200)
		check(t, Run(func() {
			for i := range late {
				due := now().Add(200 * time.Microsecond)
				if err := SleepUntil(due); err != nil {
					t.Error(err)
				}
				late[i] = time.Since(due)
			}
		}))
		// Rounding up to a millisecond would make every one 800 µs late, and a
		// crowded host makes only some.
		slices.Sort(late)
		if tenth := late[len(late)/10]; late[0] < 0 || tenth > 500*time.Microsecond {
			t.Errorf("%s: the earliest was %v late, and nine in ten were over %v late", name, late[0], tenth)
		}
	}
}

func TestSleepUntilThePastReturnsAtOnce(t *testing.T) {
	start := time.Now()
	for _, past := range []time.Time{{}, time.Unix(-1, 0), start.Add(-1000 * time.Hour), start} {
		check(t, SleepUntil(past))
	}
	if took := time.Since(start); took > time.Second {
		t.Errorf("it took %v", took)
	}
}

func TestSleepUntilSleepsOnThroughSignals(t *testing.T) {
	needUsage(t)
	const length = 200 * time.Millisecond
	due := time.Now().Add(length)
	thread, err := Go(func() {
		if err := SleepUntil(due); err != nil || time.Now().Before(due) {
			t.Errorf("got %v, %v before the time", err, time.Until(due))
		}
	})
	check(t, err)
	for range 10 {
		unix.Tgkill(os.Getpid(), int(thread.ID()), unix.SIGURG)
		time.Sleep(5 * time.Millisecond)
	}
	thread.Wait()
	if used, err := thread.Usage(); err != nil || used.OnCPU > length/2 {
		t.Errorf("it used %+v (%v), so it did not sleep", used, err)
	}
}

func TestSleepUntilTheFarFutureSleeps(t *testing.T) {
	woke := make(chan error)
	for _, far := range []time.Time{time.Now().Add(1<<63 - 1), time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)} {
		go func() { woke <- SleepUntil(far) }()
	}
	select {
	case err := <-woke:
		t.Errorf("it returned %v", err)
	case <-time.After(50 * time.Millisecond):
	}
}
