package kernel

import (
	"slices"
	"testing"

	"github.com/lagom-os/lagom/internal/abi"
)

func TestTimersExpireInOrderAndInBatches(t *testing.T) {
	for _, test := range []struct {
		name   string
		due    []abi.Time // of timer 0, 1, and so on
		cancel []int
		now    abi.Time
		want   []int
		next   abi.Time
	}{
		{name: "none is armed", now: 5, next: abi.Never},
		{name: "none is early", due: []abi.Time{6}, now: 5, next: 6},
		{name: "one is due this instant", due: []abi.Time{5}, now: 5, want: []int{0}, next: abi.Never},
		{name: "the earliest goes first", due: []abi.Time{3, 9, 1, 2}, now: 5, want: []int{2, 3, 0}, next: 9},
		{name: "equals go as they were armed", due: []abi.Time{2, 2, 1, 2}, now: 5, want: []int{2, 0, 1, 3}, next: abi.Never},
		{name: "the cancelled are left out", due: []abi.Time{1, 2, 7, 8}, cancel: []int{0, 2}, now: 5, want: []int{1}, next: 8},
		{name: "a batch is bounded", due: []abi.Time{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}, now: 20, want: []int{0, 1, 2, 3, 4, 5, 6, 7}, next: 9},
	} {
		t.Run(test.name, func(t *testing.T) {
			var q timerQueue
			var timers []*Timer
			for i, due := range test.due {
				timers = append(timers, new(Timer))
				q.add(timers[i], due)
			}
			for _, i := range test.cancel {
				if !q.remove(timers[i]) || q.remove(timers[i]) {
					t.Errorf("removing timer %d must succeed just once", i)
				}
			}
			var got []int
			q.expire(test.now, func(timer *Timer) {
				got = append(got, slices.Index(timers, timer))
				if q.remove(timer) {
					t.Error("a timer is still queued as it runs")
				}
			})
			if !slices.Equal(got, test.want) || q.next() != test.next {
				t.Errorf("%v expire and the next is due at %d, want %v and %d", got, q.next(), test.want, test.next)
			}
		})
	}
}

func TestTimerThatRearmsItselfCannotHoldTheCPU(t *testing.T) {
	var q timerQueue
	q.add(new(Timer), 1)
	runs := 0
	q.expire(1, func(timer *Timer) {
		runs++
		if runs <= 2*maxExpiries {
			q.add(timer, 1)
		}
	})
	if runs != maxExpiries || q.next() != 1 {
		t.Errorf("it ran %d times and is due at %d, want %d and 1", runs, q.next(), maxExpiries)
	}
}

func TestHandlerMayCancelATimerThatIsAlsoDue(t *testing.T) {
	var q timerQueue
	var first, second Timer
	q.add(&first, 1)
	q.add(&second, 2)
	q.expire(5, func(timer *Timer) {
		if timer == &second || !q.remove(&second) {
			t.Error("the second timer could not be cancelled")
		}
	})
}
