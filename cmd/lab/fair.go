//go:build linux

package main

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/lagom-os/lagom/sched"
)

func (l *lab) nice() error {
	// A share is exact only to a slice, so the small ones need longer windows.
	for _, rival := range []struct {
		name    string
		setting sched.Setting
		want    bound
		window  time.Duration
	}{
		{"nice 5", sched.Nice(5), near(24.7, 1), time.Second},
		{"nice 19", sched.Nice(19), near(1.4, 0.3), 2 * time.Second},
		{"BATCH", sched.Batch, near(50, 1), time.Second},
		{"IDLE", sched.Idle, near(0.3, 0.15), 2500 * time.Millisecond},
	} {
		settings := []sched.Setting{rival.setting}
		// With the usual slice, nice 19 waits 200 ms for each turn. Lagom has sysmon lend turns of its own to a
		// thread that has waited 50 ms, and those would be measured with the weight.
		if l.onLagom() && rival.setting == sched.Nice(19) {
			settings = append(settings, sched.Slice(250*time.Microsecond))
		}
		s := l.newStage()
		got, err := s.playFor(rival.window, s.spinners(1, settings...), s.spinners(1, sched.Nice(0)))
		if err != nil {
			return err
		}
		l.expect(rival.name+" against nice 0", rival.want, percent(got.ofFirst(1)))
	}
	return nil
}

func (l *lab) spread() error {
	pair, err := l.pair()
	if err != nil {
		return err
	}
	s := l.newStage()
	got, err := s.playFor(time.Second, s.spinners(1, sched.Nice(0), pair), s.spinners(1, sched.Nice(5), pair))
	if err != nil {
		return err
	}
	l.expect("nice 0, with two CPUs", over(95), percent(got[0]))
	l.expect("nice 5, with two CPUs", over(95), percent(got[1]))
	return nil
}

func (l *lab) turns() error {
	s := l.newStage()
	var r relay
	got, err := s.playFor(time.Second, r.cast(s, 3))
	if err != nil {
		return err
	}
	for i, share := range got {
		l.expect(fmt.Sprintf("spinner %d of 3", i+1), near(100.0/3, 1), percent(100*share/got.sum()))
	}
	l.expect("median turn", near(3, 0.3), millis(r.medianTurn()))
	return nil
}

// A relay is spinners that time their own turns, by noticing when another has run.
type relay struct {
	runner    atomic.Int32
	handOvers [4096]time.Duration
	count     atomic.Int32
}

func (r *relay) cast(s *stage, n int32, settings ...sched.Setting) (ids []sched.ThreadID) {
	for i := range n {
		ids = append(ids, s.actor(func() { r.spin(s, i+1) }, settings...))
	}
	return ids
}

func (r *relay) spin(s *stage, runner int32) {
	for step := s.workOf(spinStep); s.playing(); work(step) {
		if r.runner.Swap(runner) != runner {
			if i := int(r.count.Add(1)) - 1; i < len(r.handOvers) {
				r.handOvers[i] = now()
			}
		}
	}
}

func (r *relay) medianTurn() time.Duration {
	times := r.handOvers[:min(int(r.count.Load()), len(r.handOvers))]
	var turns samples
	for i := 1; i < len(times); i++ {
		turns = append(turns, times[i]-times[i-1])
	}
	return turns.percentile(50)
}

func (l *lab) balance() error {
	const spinners, patience = 8, time.Second
	pair, err := l.pair()
	if err != nil {
		return err
	}
	s := l.newStage()
	ids := s.spinners(spinners)
	var took time.Duration
	var got shares
	if err := s.play(func() {
		s.sleep(settleTime)
		freed := now()
		for _, id := range ids {
			s.check(setCPUs(id, pair))
		}
		for s.playing() && s.onMeasuredCPU(ids) != spinners/2 && now()-freed < patience {
			s.sleep(2 * time.Millisecond)
		}
		took = now() - freed
		got = s.watch(1500*time.Millisecond, ids)
	}); err != nil {
		return err
	}
	l.expect("8 spinners set free: 4 on each CPU in", under(100), millis(took))
	l.expect("then the least that one gets", near(25, 3), percent(slices.Min(got)))
	l.expect("and the most", near(25, 3), percent(slices.Max(got)))
	return nil
}

func (s *stage) onMeasuredCPU(threads []sched.ThreadID) (n int) {
	for _, thread := range threads {
		cpu, err := s.kernel.cpuOf(thread)
		s.check(err)
		if cpu == s.measured[0] {
			n++
		}
	}
	return n
}
