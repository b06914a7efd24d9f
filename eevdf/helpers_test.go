package eevdf

import (
	"math"
	"testing"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

const (
	us  = time.Microsecond
	ms  = time.Millisecond
	day = 24 * time.Hour

	nice0      Weight = 1024
	idleWeight Weight = 3
)

func newEntity(w Weight, slice time.Duration) *Entity {
	e := new(Entity)
	e.Init(w, slice)
	return e
}

func newQueue(r abi.SleepRule) *Queue {
	q := new(Queue)
	q.SetRule(r)
	return q
}

func underEachRule(t *testing.T, test func(*testing.T, abi.SleepRule)) {
	for _, r := range []abi.SleepRule{abi.Credit, abi.Carry} {
		t.Run(r.String(), func(t *testing.T) { test(t, r) })
	}
}

// at returns the virtual time that lies d after zero.
func at(d time.Duration) VirtualTime { return VirtualTime(d) }

// plant adds a waiting member with a whole slice at exactly v.
func plant(q *Queue, w Weight, slice time.Duration, v VirtualTime) *Entity {
	e := newEntity(w, slice)
	if q.members == 0 {
		q.mean.floor, q.clock = v, v
	}
	e.v, e.queue = v, q
	e.setDeadline()
	q.mean.add(w, v)
	q.members++
	q.count(e, +1)
	q.enqueue(e)
	return e
}

// sleeper returns an absent entity that has saved the given real lag.
func sleeper(w Weight, slice, lag time.Duration) *Entity {
	e := newEntity(w, slice)
	e.saved.lag = VirtualDuration(lag).scale(unitWeight, Load(w))
	return e
}

// decide makes Pick's choice current, and returns it.
func decide(q *Queue) *Entity {
	next := q.Pick()
	if next != q.Current() {
		if q.Current() != nil {
			q.PutBack()
		}
		q.Take(next)
	}
	return next
}

// runTurn runs Pick's choice until the timer would fire, and returns how long that is.
func runTurn(q *Queue) time.Duration {
	e := decide(q)
	after, needed := q.NextPick()
	if !needed {
		after = e.left
	}
	q.Charge(after)
	return after
}

// waitOf runs the queue until it picks the member e, and returns how long that takes.
func waitOf(q *Queue, e *Entity) (wait time.Duration) {
	for decide(q) != e {
		wait += runTurn(q)
	}
	return wait
}

// visit has e join, wait for its turn, run for a time and leave.
func visit(q *Queue, e *Entity, how abi.Arrival, work time.Duration) {
	q.Join(e, how)
	for work > 0 {
		waitOf(q, e)
		ran := work
		if after, needed := q.NextPick(); needed {
			ran = min(ran, after)
		}
		q.Charge(ran)
		work -= ran
	}
	q.Leave(e)
}

func want[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s = %v, want %v", what, got, want)
	}
}

func wantNear[T time.Duration | float64](t *testing.T, what string, got, want, within T) {
	t.Helper()
	if !(math.Abs(float64(got-want)) <= float64(within)) {
		t.Fatalf("%s = %v, want %v ± %v", what, got, want, within)
	}
}

// joinCurrent makes e a member and the current one. There must be no other.
func (q *Queue) joinCurrent(e *Entity, how abi.Arrival) {
	q.Join(e, how)
	q.Take(e)
}
