package rq_test

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/rq"
)

// A lock is a turnstile, and a model of it.
type lock struct {
	turnstile rq.Turnstile
	owner     *task
	waiters   []*task // in order of arrival
}

func TestOwnerInheritsFromAllWhoWaitForIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := newMachine(t, 2)
		own, waitsAt := map[*task]abi.Priority{}, map[*task]*lock{}
		var tasks []*task
		var locks []*lock
		for i := range 6 {
			tasks = append(tasks, m.cpus[i%2].sleeper(fmt.Sprint("task", i), abi.Never))
		}
		for i := range 5 {
			locks = append(locks, &lock{owner: tasks[i/2]})
		}
		var priority func(*task) abi.Priority
		priority = func(owner *task) abi.Priority {
			most := own[owner]
			for waiter, l := range waitsAt {
				if l.owner == owner {
					most = max(most, priority(waiter))
				}
			}
			return most
		}
		first := func(l *lock) *task {
			return slices.MaxFunc(l.waiters, func(a, b *task) int { return int(priority(a)) - int(priority(b)) })
		}
		stopWaiting := func(x *task) {
			waitsAt[x].waiters = slices.DeleteFunc(waitsAt[x].waiters, func(y *task) bool { return y == x })
			delete(waitsAt, x)
		}
		anyTask := func(t *rapid.T) *task { return tasks[rapid.IntRange(0, len(tasks)-1).Draw(t, "task")] }
		anyLock := func(t *rapid.T) *lock { return locks[rapid.IntRange(0, len(locks)-1).Draw(t, "lock")] }
		wait := func(t *rapid.T) {
			x, l := anyTask(t), anyLock(t)
			if waitsAt[x] != nil {
				return
			}
			end := l.owner
			for waitsAt[end] != nil {
				end = waitsAt[end].owner
			}
			want(m, "the end of the chain", l.owner.ChainEnd(), &end.Task)
			want(m, "whether it may wait", x.MayWaitFor(&l.owner.Task), end != x)
			if end != x {
				m.interrupt(l.turnstile.Add(&x.Task, &l.owner.Task))
				l.waiters, waitsAt[x] = append(l.waiters, x), l
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"wait": wait, "wait too": wait,
			"give up": func(t *rapid.T) {
				if x := anyTask(t); waitsAt[x] != nil {
					m.interrupt(waitsAt[x].turnstile.Remove(&x.Task))
					stopWaiting(x)
				}
			},
			"hand over": func(t *rapid.T) {
				if l := anyLock(t); len(l.waiters) > 0 {
					m.interrupt(l.turnstile.HandOver())
					l.owner = first(l)
					stopWaiting(l.owner)
				}
			},
			"change a priority": func(t *rapid.T) {
				x, a := anyTask(t), rq.Attributes{Priority: abi.Priority(rapid.IntRange(0, 3).Draw(t, "priority"))}
				if a.Priority != 0 {
					a.Policy = abi.PolicyFIFO
				}
				x.configure(a)
				m.interrupt(x.PriorityChanged())
				own[x] = a.Priority
			},
			"": func(t *rapid.T) {
				for _, x := range tasks {
					want(m, x.name+"'s priority", x.Status().Effective.RealTime, priority(x))
				}
				for _, l := range locks {
					var owner, next *rq.Task
					if len(l.waiters) > 0 {
						owner, next = &l.owner.Task, &first(l).Task
					}
					want(m, "the owner", l.turnstile.Owner(), owner)
					want(m, "the first waiter", l.turnstile.First(), next)
				}
			},
		})
	})
}
