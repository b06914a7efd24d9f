package sched

import (
	"strings"
	"testing"
	"time"
)

func TestLateJobMissesItsPeriodAndThoseThatItCovers(t *testing.T) {
	for _, test := range []struct {
		response        time.Duration
		again           bool
		periods, missed int64
	}{
		{6 * ms, true, 1, 0},
		{7 * ms, true, 1, 1},
		{15 * ms, true, 1, 1},
		{17 * ms, true, 2, 2},
		{37 * ms, true, 4, 4},
		{37 * ms, false, 1, 1},
	} {
		p := Periodic{period: 10 * ms, within: 6 * ms}
		periods := p.record(test.response, test.again)
		if got, want := p.Timeliness(), (Timeliness{1, test.missed, test.response}); got != want || periods != test.periods {
			t.Errorf("%+v: got %+v, and the next after %d periods", test, got, periods)
		}
	}
}

func TestEveryReportsAnOverrun(t *testing.T) {
	for _, test := range []struct {
		name     string
		settings []Setting
		overrun  time.Duration
	}{
		{"of the period", nil, 120 * ms},
		{"of the budget", []Setting{Deadline{Runtime: 20 * ms, Period: 100 * ms}}, 30 * ms},
	} {
		t.Run(test.name, func(t *testing.T) {
			needUsage(t)
			jobs, start := 0, time.Now()
			p, err := Every(100*ms, func() bool {
				if jobs++; jobs == 4 {
					burn(t, test.overrun)
				}
				return jobs < 4
			}, test.settings...)
			checkPrivileged(t, err)
			p.Wait()
			check(t, p.Stop())
			if got := p.Timeliness(); got.Jobs != 4 || got.Missed != 1 || got.Worst < 100*ms || time.Since(start) < 400*ms {
				t.Errorf("got %+v after %v, want 4 jobs a period apart, the last of them late", got, time.Since(start))
			}
		})
	}
}

func TestStopEndsAPeriodic(t *testing.T) {
	ran := make(chan struct{}, 1)
	p, err := Every(ms, func() bool {
		select {
		case ran <- struct{}{}:
		default:
		}
		return true
	})
	check(t, err)
	<-ran
	check(t, p.Stop())
	before := p.Timeliness()
	time.Sleep(5 * ms)
	if after := p.Timeliness(); before.Jobs == 0 || after != before {
		t.Errorf("got %+v at Stop, and %+v later", before, after)
	}
}

func TestBadPeriodicIsAnError(t *testing.T) {
	job := func() bool { return false }
	for _, test := range []struct {
		period  time.Duration
		job     func() bool
		setting Setting
		want    string
	}{
		{0, job, Other, "period 0s is too short"},
		{ms, nil, Other, "nil"},
		{ms, job, FIFO(0), "out of range"},
		{ms, job, CPUs{maxCPU}, "does not exist"},
		{ms, job, Deadline{Runtime: ms, Period: 2 * ms}, "period 1ms is not that of DEADLINE"},
	} {
		if _, err := Every(test.period, test.job, test.setting); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got %v, want %q", err, test.want)
		}
	}
}
