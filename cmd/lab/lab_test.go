//go:build linux

package main

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/sched"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestCommandLine(t *testing.T) {
	for _, test := range []struct {
		args           string
		status         int
		stdout, stderr string
	}{
		{"", success, "  inversion ", ""},
		{"all --help", success, "Usage: lab", ""},
		{"nice nicer", misuse, "", `no experiment "nicer"`},
		{"json", misuse, "", `no experiment "json"`},
		{"-x all", misuse, "", "no flag -x"},
	} {
		var stdout, stderr strings.Builder
		status := run(t.Context(), strings.Fields(test.args), &stdout, &stderr)
		if status != test.status || !strings.Contains(stdout.String(), test.stdout) || !strings.Contains(stderr.String(), test.stderr) {
			t.Errorf("lab %s: status %d\n%s%s", test.args, status, &stdout, &stderr)
		}
	}
}

func TestVerdictDecidesTheStatus(t *testing.T) {
	defer func(all []experiment) { experiments = all }(experiments)
	gets := func(want bound, got float64) func(*lab) error {
		return func(l *lab) error {
			l.expect("w", want, percent(got), detail{"p50", millis(time.Second)})
			return nil
		}
	}
	fails := func(err error) func(*lab) error { return func(*lab) error { return err } }
	for _, test := range []struct {
		run    func(*lab) error
		status int
		want   string
	}{
		{gets(near(50, 1), 51), success, `{"experiment":"e","what":"w","expected":"50 +/- 1%","measured":51,"unit":"%","verdict":"ok","details":{"p50_ms":1000}}` + "\n"},
		{gets(near(50, 1), 48.9), failure, `"off"`},
		{gets(over(95), 95), failure, `"off"`},
		{gets(under(1), 1), failure, `"off"`},
		{gets(exactly(0), 1), failure, `"off"`},
		{gets(near(50, 1), shares{0, 0}.ofFirst(1)), failure, `"measured":0,`},
		{gets(unjudged, 7), success, `"info"`},
		{fails(lacking("luck")), success, `"verdict":"skip","reason":"it needs luck"`},
		{fails(unix.EPERM), success, `"skip"`},
		{fails(unix.EINVAL), failure, ""},
	} {
		experiments = []experiment{{"e", "s", test.run}}
		var stdout, stderr strings.Builder
		if status := run(t.Context(), []string{"e", "-json"}, &stdout, &stderr); status != test.status || !strings.Contains(stdout.String(), test.want) {
			t.Errorf("got status %d, want %d and %s in\n%s%s", status, test.status, test.want, &stdout, &stderr)
		}
	}
}

func TestAVerdictNeedsEveryRoundToAgree(t *testing.T) {
	type times = [rounds]time.Duration
	tenth := func(reference float64) bound { return under(reference / 10) }
	steady := estimate{300 * time.Millisecond, 280 * time.Millisecond, 320 * time.Millisecond}
	for _, test := range []struct {
		name   string
		each   times // in milliseconds
		stolen time.Duration
		icount bool
		want   verdict
	}{
		{"all are low", times{1, 1, 2, 1, 1, 1}, 0, false, ok},
		{"all are high", times{9, 9, 8, 9, 9, 9}, 0, false, off},
		{"one stall spoils the sum", times{1, 1, 40, 1, 1, 1}, 0, false, unsure},
		{"the sum is low by luck", times{1, 1, 9, 1, 1, 1}, 0, false, unsure},
		{"all are high on a busy host", times{9, 9, 8, 9, 9, 9}, 11 * time.Millisecond, false, unsure},
		{"all are within the bound's own spread", times{5, 5, 5, 5, 5, 5}, 0, false, unsure},
		{"under -icount one long wait is the kernel's", times{1, 1, 40, 1, 1, 1}, 100 * time.Millisecond, true, off},
	} {
		s := &stage{lab: &lab{report: new(report), icount: test.icount}, lasted: time.Second}
		s.stolen.Store(int64(test.stolen))
		for i := range test.each {
			test.each[i] *= time.Millisecond
		}
		s.compare("w", tenth, steady, s.total(test.each))
		if got := s.pending[0]; got.Verdict != test.want || (got.Reason != "") != (test.want == unsure) {
			t.Errorf("%s: got %+v, want %s", test.name, got, test.want)
		}
	}
}

func TestServiceWorksAMillisecondWhateverItsCalibration(t *testing.T) {
	l, err := newLab(t.Context(), new(report), false)
	check(t, err)
	l.perMilli /= 8
	const requests = 200
	s, v := l.newStage(), newService(requests)
	s.actor(func() {
		v.serve(s)
		s.over.signal()
	})
	check(t, s.play(s.awaitEnd))
	if each := v.counters.OnCPU / requests; each < 800*time.Microsecond {
		t.Errorf("a request took %v of CPU time, want a millisecond", each)
	}
}

func TestStageEndsItsSpinners(t *testing.T) {
	for _, test := range []struct {
		name  string
		upset func(*stage, context.CancelFunc)
		want  error
	}{
		{"on an interrupt", func(_ *stage, cancel context.CancelFunc) { time.AfterFunc(100*time.Millisecond, cancel) }, context.Canceled},
		{"when its time is up", func(s *stage, _ context.CancelFunc) { s.expires = now() + 100*time.Millisecond }, errExpired},
		{"after an error", func(s *stage, _ context.CancelFunc) { s.actor(func() { s.cpuTime(1 << 23) }) }, unix.EINVAL},
	} {
		t.Run(test.name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			l, err := newLab(ctx, new(report), false)
			check(t, err)
			s, start := l.newStage(), now()
			test.upset(s, cancel)
			s.spinners(2, sched.Batch)
			if err := s.play(s.awaitEnd); !errors.Is(err, test.want) || now()-start > lifetime/2 {
				t.Errorf("got %v after %v, want %v", err, now()-start, test.want)
			}
		})
	}
}

func TestInterruptLeavesNothingChanged(t *testing.T) {
	if thisKernel() != (lagom{}) {
		t.Skip("it changes nothing on Linux")
	}
	changed := func() bool {
		var system abi.System
		check(t, abi.Call(&system))
		return system.RoundRobin || abi.Call(new(abi.Groups)) != unix.ENOENT
	}
	for _, name := range []string{"groups", "wakeup"} {
		ctx, cancel := context.WithCancel(t.Context())
		status := make(chan int)
		go func() { status <- run(ctx, []string{name}, t.Output(), t.Output()) }()
		for !changed() {
			time.Sleep(10 * time.Millisecond)
		}
		time.Sleep(200 * time.Millisecond)
		cancel()
		if got := <-status; got != interrupted || changed() {
			t.Errorf("%s: status %d; still changed: %v", name, got, changed())
		}
	}
}
