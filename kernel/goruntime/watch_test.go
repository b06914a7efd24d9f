//go:build linux

package goruntime

import (
	"testing"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

const (
	us = time.Microsecond
	ms = time.Millisecond

	boot      = abi.Time(10 * time.Second)
	theHog  g = 0x1000
	another g = 0x2000
)

// lookAt is a look at a program with one P.
func (w *watch) lookAt(now abi.Time, s sight, input bool) (action, abi.Time) {
	w.begin(now, input)
	act := w.see(0, s)
	return act, w.end()
}

// A busyP runs a hog, and has timers that each set the next as they fire.
type busyP struct {
	sight
	spacing            time.Duration
	lateness           []time.Duration
	looks, preemptions int
}

// run looks when the watch asks to, and at least as often as sysmon wakes anyway.
func (p *busyP) run(length time.Duration) {
	var w watch
	p.running, p.timer = theHog, boot.Add(p.spacing)
	for now := boot; now < boot.Add(length); p.looks++ {
		act, again := w.lookAt(now, p.sight, false)
		if act == preempt {
			p.preemptions++
			p.tick++
			if p.timer <= now {
				p.lateness = append(p.lateness, now.Since(p.timer))
				p.timer = now.Add(p.spacing)
			}
		}
		now = min(max(again, now.Add(us)), now.Add(sysmonPeriod))
	}
}

func TestTimersBesideAHogAreOnTimeWithOnePreemptionEach(t *testing.T) {
	for _, spacing := range []time.Duration{500 * us, ms, 7 * ms, 30 * ms} {
		p := busyP{spacing: spacing}
		p.run(time.Second)
		if want := int(time.Second/(spacing+grace)) - 1; len(p.lateness) < want || p.preemptions != len(p.lateness) {
			t.Errorf("every %v: %d preemptions fired %d timers, want %d of each", spacing, p.preemptions, len(p.lateness), want)
		}
		for i, late := range p.lateness {
			if late != grace {
				t.Fatalf("every %v: timer %d is %v late, want %v", spacing, i, late, grace)
			}
		}
	}
}

func TestDenseTimersAreServedInBatches(t *testing.T) {
	p := busyP{spacing: 20 * us}
	p.run(time.Second)
	if p.preemptions < 100 || p.preemptions > 500 {
		t.Errorf("%d preemptions in a second, want a few in each of sysmon's periods", p.preemptions)
	}
	for _, late := range p.lateness {
		if late > sysmonPeriod+longestFollowUp {
			t.Fatalf("a timer is %v late", late)
		}
	}
}

func TestHogWithNothingDueIsLeftAlone(t *testing.T) {
	p := busyP{spacing: time.Hour}
	p.run(time.Second)
	if p.preemptions != 0 || p.looks != int(time.Second/sysmonPeriod) {
		t.Errorf("%d preemptions and %d looks, want none but sysmon's own", p.preemptions, p.looks)
	}
}

func TestGoroutinesThatTakeTurnsAreNotPreempted(t *testing.T) {
	var w watch
	s, now := sight{running: another, timer: boot}, boot
	for range 100 {
		s.tick++
		act, again := w.lookAt(now, s, true)
		if act != leave || again <= now {
			t.Fatalf("at %v: action %d, and the next look is in %v", now.Since(boot), act, again.Since(now))
		}
		now = again
	}
}

func TestInputPreemptsAHogOnce(t *testing.T) {
	w, s := preemptOnce(t)
	if act, _ := w.lookAt(boot.Add(2*ms), s, false); act != leave {
		t.Errorf("then action %d, want none", act)
	}
}

// preemptOnce returns a watch that has had theHog preempted for input, and the sight of it back on its P.
func preemptOnce(t *testing.T) (*watch, sight) {
	w, s := new(watch), sight{running: theHog, timer: boot.Add(time.Hour)}
	w.lookAt(boot, s, false)
	if act, _ := w.lookAt(boot.Add(ms), s, true); act != preempt || w.stillAtIt {
		t.Fatalf("action %d and impatience %v, want a preemption and none", act, w.stillAtIt)
	}
	s.tick++
	return w, s
}

func TestOnlyAHogThatHasNotSleptIsPreemptedOnSight(t *testing.T) {
	for _, slept := range []bool{false, true} {
		w, s := preemptOnce(t)
		w.ps[0].noteSleepers(another, func(g) bool { return !slept })
		act, _ := w.lookAt(boot.Add(2*ms), s, true)
		if (act == leave) != slept || w.stillAtIt == slept {
			t.Errorf("if its having slept is %v: action %d, and impatience %v", slept, act, w.stillAtIt)
		}
	}
}

func TestInputIsLeftToGoroutinesThatTakeTurns(t *testing.T) {
	var w watch
	s := sight{running: another, timer: boot.Add(time.Hour)}
	_, again := w.lookAt(boot, s, true)
	if again != boot.Add(hogTime) {
		t.Errorf("the second look is after %v, want %v", again.Since(boot), hogTime)
	}
	s.tick++
	if act, again := w.lookAt(again, s, false); act != leave || again < boot.Add(sysmonPeriod) {
		t.Errorf("action %d and a third look after %v, want neither", act, again.Since(boot))
	}
}

func TestInputStillCountsWhenAHogComesFirst(t *testing.T) {
	w, s := preemptOnce(t)
	w.lookAt(boot.Add(2*ms), sight{running: another, tick: s.tick, timer: s.timer}, true)
	s.tick++
	if act, _ := w.lookAt(boot.Add(2*ms+50*us), s, false); act != preempt {
		t.Errorf("action %d, want a preemption", act)
	}
}

func TestPreemptionThatIsIgnoredIsAskedForAgain(t *testing.T) {
	var w watch
	var asked []time.Duration
	for now := boot; len(asked) < 3 && now < boot.Add(time.Second); {
		act, again := w.lookAt(now, sight{running: theHog, timer: boot}, false)
		if act == preempt {
			asked = append(asked, now.Since(boot))
		}
		now = again
	}
	if len(asked) != 3 || [3]time.Duration(asked) != [3]time.Duration{hogTime, 2 * hogTime, 2*hogTime + longestFollowUp} {
		t.Errorf("asked at %v, want gaps that grow from %v to %v", asked, hogTime, longestFollowUp)
	}
}

func TestPInASystemCallIsRetakenAndNotPreempted(t *testing.T) {
	var w watch
	if act, _ := w.lookAt(boot.Add(ms), sight{running: theHog, inCall: true, timer: boot}, false); act != retake {
		t.Errorf("action %d, want to retake it", act)
	}
}

func TestWaitEndsAtTheTimerThatTheRuntimeRounded(t *testing.T) {
	asked := boot.Add(ms)
	for name, test := range map[string]struct{ wanted, end abi.Time }{
		"rounded up from less than 1 ms": {boot.Add(150 * us), boot.Add(150 * us)},
		"rounded down":                   {boot.Add(1999 * us), boot.Add(1999 * us)},
		"too far off to be this wait's":  {boot.Add(2 * ms), asked},
		"no timer":                       {0, asked},
		"nonsense":                       {-1, asked},
	} {
		if got := exactly(asked, test.wanted); got != test.end {
			t.Errorf("%s: it ends after %v, want %v", name, got.Since(boot), test.end.Since(boot))
		}
	}
}
