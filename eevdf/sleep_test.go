package eevdf

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

func TestLeaveCountsTheNextTask(t *testing.T) {
	q := newQueue(abi.Carry)
	e := plant(q, nice0, abi.DefaultSlice, at(ms))
	plant(q, nice0, abi.DefaultSlice, at(3*ms))
	q.Take(e)
	q.Leave(e)
	q.Join(e, abi.ArrivedWoken)
	want(t, "lag", q.Lag(e), ms)
}

func TestPlacementDoesNotOverflow(t *testing.T) {
	q := newQueue(abi.Carry)
	light := plant(q, WeightOf(abi.MaxNice), abi.DefaultSlice, 0)
	heavy := sleeper(WeightOf(abi.MinNice), abi.DefaultSlice, 10*ms)
	q.Join(heavy, abi.ArrivedWoken)
	wantNear(t, "the heavy one's lag", q.Lag(heavy), 10*ms, us)
	wantNear(t, "the light one's lag", q.Lag(light), -10*ms, us)
}

func TestPlacementBeforeTimeZeroRunsFirst(t *testing.T) {
	q := newQueue(abi.Carry)
	plant(q, nice0, abi.DefaultSlice, 0)
	b := sleeper(nice0, abi.DefaultSlice, ms)
	q.Join(b, abi.ArrivedWoken)
	want(t, "Pick", q.Pick(), b)
}

func TestCarryKeepsLagUpToTheLimit(t *testing.T) {
	for _, c := range []struct{ slice, lag, kept time.Duration }{
		{abi.DefaultSlice, ms, ms}, {abi.DefaultSlice, -ms, -ms},
		{abi.DefaultSlice, time.Second, 10 * ms}, {abi.DefaultSlice, -time.Second, -10 * ms},
		{abi.MaxSlice, time.Second, 200 * ms},
	} {
		here, there := newQueue(abi.Carry), newQueue(abi.Carry)
		plant(here, nice0, abi.DefaultSlice, at(time.Second+c.lag))
		e := plant(here, nice0, c.slice, at(time.Second-c.lag))
		plant(there, nice0, abi.DefaultSlice, at(5*ms))
		here.Leave(e)
		there.Join(e, abi.ArrivedMoved)
		want(t, "lag after migrating", there.Lag(e), c.kept)
		want(t, "v after migrating", e.v, at(5*ms-2*c.kept))
	}
}

// besideSpinners simulates a task that works 20 µs every 2 to 5 ms.
func besideSpinners(rule abi.SleepRule, spinners int) (*sim, *simTask) {
	r := rand.New(rand.NewPCG(5, uint64(spinners)))
	s := newSim(rule)
	for range spinners {
		s.spinner(nice0, abi.DefaultSlice)
	}
	return s, s.napper(nice0, 20*us, func() time.Duration { return between(r, 2*ms, 5*ms) })
}

func TestPromptTaskNeverWaitsUnderCredit(t *testing.T) {
	for _, spinners := range []int{1, 2, 4} {
		t.Run(fmt.Sprint(spinners, " spinners"), func(t *testing.T) {
			s, task := besideSpinners(abi.Credit, spinners)
			for task.wakeUps < 20_000 {
				s.run(time.Second)
			}
			want(t, "wake-ups that waited", task.waits, 0)
		})
	}
}

func TestPromptTaskSeldomWaitsUnderCarry(t *testing.T) {
	for _, spinners := range []int{1, 2, 4} {
		t.Run(fmt.Sprint(spinners, " spinners"), func(t *testing.T) {
			s, task := besideSpinners(abi.Carry, spinners)
			s.run(time.Minute)
			percent := 100 * float64(task.waits) / float64(task.wakeUps)
			t.Logf("%.1f%% of wake-ups waited, the worst for %v", percent, task.worstWait)
			wantNear(t, "percent of wake-ups that waited", percent, 0, 10)
		})
	}
}

func TestHeavyNapperDoesNotFeedALightSpinner(t *testing.T) {
	for w, percent := range map[Weight]float64{WeightOf(abi.MaxNice): 1.45, idleWeight: 0.29} {
		s := newSim(abi.Credit)
		spinner := s.spinner(w, abi.DefaultSlice)
		s.napper(nice0, 900*us, always(us))
		s.run(2 * time.Minute)
		wantNear(t, fmt.Sprint("percent for weight ", w), s.percent(spinner), percent, 0.01)
	}
}

func TestLightWakerDoesNotDragAnEmptyQueueBack(t *testing.T) {
	for _, history := range []time.Duration{0, time.Second, 10 * time.Second} {
		// The old sleeper has earned nothing when the spinner starts, so the
		// spinner's first half slice ends sooner than the sleeper's whole one.
		for spun, wait := range map[time.Duration]time.Duration{0: 1500 * us, ms: 500 * us, 1500 * us: 0, 2 * ms: 0, time.Second: 0} {
			t.Run(fmt.Sprintf("after %v of history and %v of spinning", history, spun), func(t *testing.T) {
				q := newQueue(abi.Credit)
				light, old := newEntity(WeightOf(abi.MaxNice), abi.DefaultSlice), newEntity(nice0, abi.DefaultSlice)
				visit(q, light, abi.ArrivedNew, 0)
				visit(q, old, abi.ArrivedNew, history)
				visit(q, light, abi.ArrivedWoken, 20*us)
				q.joinCurrent(newEntity(nice0, abi.DefaultSlice), abi.ArrivedNew)
				q.Charge(spun)
				q.Join(old, abi.ArrivedWoken)
				if got := waitOf(q, old); got > wait {
					t.Errorf("wait = %v, want at most %v", got, wait)
				}
			})
		}
	}
}

func TestEmptyQueueKeepsItsTime(t *testing.T) {
	q := newQueue(abi.Credit)
	visit(q, newEntity(nice0, abi.DefaultSlice), abi.ArrivedNew, 10*time.Second)
	e := newEntity(nice0, abi.DefaultSlice)
	q.Join(e, abi.ArrivedNew)
	want(t, "a newcomer's v", e.v, at(10*time.Second))
}

func TestLongSleeperRunsAtOnce(t *testing.T) {
	for sleep := 300 * day; sleep <= 700*day; sleep += day {
		for _, charges := range []time.Duration{1, 100} {
			q := newQueue(abi.Credit)
			e := newEntity(nice0, abi.DefaultSlice)
			visit(q, e, abi.ArrivedNew, ms)
			q.joinCurrent(newEntity(idleWeight, abi.DefaultSlice), abi.ArrivedNew)
			for range charges {
				q.Charge(sleep / charges)
			}
			q.Join(e, abi.ArrivedWoken)
			want(t, fmt.Sprintf("Pick after %d days", sleep/day), q.Pick(), e)
			want(t, "its credit", q.clock.sub(e.v), e.limit())
		}
	}
}

func TestCreditStaysOnItsCPU(t *testing.T) {
	here, there := newQueue(abi.Credit), newQueue(abi.Credit)
	here.joinCurrent(newEntity(WeightOf(abi.MaxNice), abi.DefaultSlice), abi.ArrivedNew)
	spinner := plant(there, nice0, abi.DefaultSlice, 0)
	e := newEntity(nice0, abi.DefaultSlice)
	const rounds, work = 1000, 9 * ms
	for range rounds {
		visit(here, e, abi.ArrivedWoken, 0)
		here.Charge(200 * us) // earns a whole limit
		visit(here, e, abi.ArrivedWoken, 0)
		visit(there, e, abi.ArrivedWoken, work)
	}
	// At nice 0 and from time zero, the spinner's v is the time that it ran.
	wantNear(t, "the visitor's percent", 100*float64(rounds*work)/float64(rounds*work+time.Duration(spinner.v)), 50, 0.1)
}

func TestReweightingASleeperRescalesItsDebt(t *testing.T) {
	q := newQueue(abi.Credit)
	e := plant(q, WeightOf(abi.MaxNice), abi.DefaultSlice, 0)
	plant(q, nice0, abi.DefaultSlice, 0)
	q.Take(e)
	q.Charge(1400 * us)
	q.Leave(e)
	decide(q)
	q.Charge(ms)
	q.SetWeight(e, nice0)
	q.Join(e, abi.ArrivedWoken)
	want(t, "wait", waitOf(q, e), 2*ms)
}

func TestNewTasksDoNotStarveASpinner(t *testing.T) {
	s := newSim(abi.Credit)
	spinner := s.spinner(nice0, abi.DefaultSlice)
	s.napper(nice0, ms, always(0)).comeAs = abi.ArrivedNew
	s.run(30 * time.Second)
	if got := s.percent(spinner); got < 50 {
		t.Errorf("the spinner gets %.3f%%, want at least half", got)
	}
}

func TestChangingTheRuleStallsNobody(t *testing.T) {
	for seed := range uint64(50) {
		r := rand.New(rand.NewPCG(seed, 6))
		s := newSim(abi.Credit)
		s.spinner(WeightOf(abi.MaxNice), abi.DefaultSlice)
		s.spinner(nice0, abi.DefaultSlice)
		for _, longest := range []time.Duration{10 * us, 5 * ms, time.Second} {
			s.napper(nice0, between(r, 20*us, 5*ms), func() time.Duration { return between(r, 0, longest) })
		}
		for range 100 {
			s.run(between(r, 0, 100*ms))
			s.SetRule(oneOf(r, abi.Credit, abi.Carry))
			for _, task := range s.tasks {
				if task.Queued() {
					wantNear(t, "a lag", s.Lag(&task.Entity), 0, 2*minLimit)
				}
			}
		}
		for _, task := range s.tasks {
			// Each of the others may be owed two limits.
			wantNear(t, "the worst wait", task.worstWait, 0, time.Duration(len(s.tasks)-1)*2*minLimit)
		}
	}
}
