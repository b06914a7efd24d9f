package kernel

import (
	"sync/atomic"
	"time"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/rq"
)

// The watchdog reports a task or a CPU that is stuck. This file has its patrol,
// rollcall.go catches CPUs that spin, and report.go prints.
//
// It has no timer of its own while all is well. A CPU that is taking a timer or
// console interrupt anyway looks at a few queues and tasks, now and then.
//
// The clock alone cannot convict, since it runs on while a host has the machine
// paused. So what is overdue by half of the limit is only a suspect. The other
// half must pass in small steps, with a patrol at each to witness that CPUs run
// and that the suspect has not moved.
var watchdog struct {
	limit atomic.Int64 // a time.Duration; 0 while it is off
	next  atomic.Int64 // the rq.Time from which a patrol is due
	alert atomic.Bool  // the next CPU to leave an interrupt is to patrol
	phase atomic.Uint32

	// Guarded by patrolling, which nobody waits for.
	patrolling atomic.Bool
	suspect    suspect // there is one at a time
	lastCPU    abi.CPU
	lastTask   abi.TaskID
	tasksSeen  int // since lastTask went round
}

// The watchdog's phases. It says nothing more until what it reported is over.
const (
	watching uint32 = iota
	reporting
	reported
)

// DefaultWatchdog is the limit unless the boot line gives another.
const DefaultWatchdog = 10 * time.Second

// StartWatchdog has whatever is stuck for limit reported. A limit of 0 is none.
func StartWatchdog(limit time.Duration) { watchdog.limit.Store(int64(limit)) }

func watchdogLimit() time.Duration { return time.Duration(watchdog.limit.Load()) }

// These bound a patrol, which keeps interrupts off for longer after a decision.
const (
	patrolsPerLimit = 200
	patrolCPUs      = 8
	patrolIDs       = 32
	patrolTasks     = 3
)

// A suspect is a task that is neglected or, if task is 0, a CPU that is late to decide.
type suspect struct {
	task abi.TaskID
	name abi.Name
	cpu  abi.CPU
	rq.Arrears

	decisions, spins uint64 // of its CPU
	witnessed        time.Duration
}

// considerPatrol is for an interrupt that has come anyway.
func considerPatrol(now abi.Time) {
	if int64(now) >= watchdog.next.Load() {
		watchdog.alert.Store(true)
	}
}

// patrol ends the interrupt of f. It follows the decision, and so delays no wake-up.
func patrol(f *arch.Frame) {
	w := &watchdog
	if !w.patrolling.CompareAndSwap(false, true) {
		return
	}
	now, limit, guilty := Now(), watchdogLimit(), false
	if limit == 0 {
		w.next.Store(int64(now.Add(DefaultWatchdog / patrolsPerLimit)))
	} else if int64(now) >= w.next.Load() {
		w.next.Store(int64(now.Add(limit / patrolsPerLimit)))
		guilty = investigate(now, limit)
	}
	s := w.suspect
	// A suspect is worth a timer, unless its waiting shows that timers are at work.
	pursue := limit != 0 && s.Owed > 0 && s.Neglect != rq.Underserved && !guilty && w.phase.Load() == watching
	if c, next := thisCPU(), abi.Time(w.next.Load()); pursue && c.timer > next {
		c.setTimer(next)
	}
	w.alert.Store(pursue)
	w.patrolling.Store(false)
	if guilty {
		reportSuspect(&s, f)
	}
}

// investigate follows the suspect, or seeks one. It reports whether its time is up.
func investigate(now abi.Time, limit time.Duration) bool {
	s := &watchdog.suspect
	if s.Owed > 0 && s.follow(now, 2*limit/patrolsPerLimit) && !console.clogged.Load() {
		return s.witnessed >= limit/2 && watchdog.phase.Load() == watching
	}
	if watchdog.phase.Load() == reported && unanswered(now) == 0 {
		watchdog.phase.Store(watching)
	}
	if *s = seekCPU(now, limit/2); s.Owed == 0 {
		*s = seekTask(limit / 2)
	}
	return false
}

// follow looks at s again, and reports whether it is as stuck as before. At most
// step of the time between counts as witnessed.
func (s *suspect) follow(now abi.Time, step time.Duration) bool {
	var again suspect
	if s.task == 0 {
		again = examineCPU(s.cpu, now)
	} else {
		known := true
		if WithTask(s.task, func(t *Task) { again, known = examineTask(t) }); !known {
			return true
		}
	}
	// A CPU that spins for a lock is alive, and is its own judge.
	spinning := again.decisions == s.decisions && again.spins != s.spins
	if again.Owed <= s.Owed || again.Neglect != s.Neglect || again.Moves != s.Moves || spinning {
		return false
	}
	again.witnessed = s.witnessed + min(again.Owed-s.Owed, step)
	*s = again
	return true
}

func examineCPU(id abi.CPU, now abi.Time) suspect {
	g := cpus[id].queue.Glance()
	return suspect{
		cpu: id, Arrears: rq.Arrears{Owed: now.Since(g.Due), Moves: g.Decisions},
		decisions: g.Decisions, spins: cpus[id].roll.spins,
	}
}

func examineTask(t *Task) (s suspect, known bool) {
	c := &cpus[t.CPU()]
	s = suspect{task: t.ID(), name: t.name, cpu: c.id, decisions: c.queue.Glance().Decisions, spins: c.roll.spins}
	s.Arrears, known = t.sched.Arrears()
	return s, known
}

// seekCPU returns the first of the next few CPUs that is so late, if any.
func seekCPU(now abi.Time, late time.Duration) suspect {
	w, online := &watchdog, Online().Len()
	for range min(online, patrolCPUs) {
		w.lastCPU = (w.lastCPU + 1) % abi.CPU(online)
		if now.Since(cpus[w.lastCPU].queue.Glance().Due) > late {
			return examineCPU(w.lastCPU, now)
		}
	}
	return suspect{}
}

// seekTask returns the first of the next few tasks that is owed so much, if any.
func seekTask(owed time.Duration) suspect {
	w := &watchdog
	tasks.lock.Lock()
	defer tasks.lock.Unlock()
	for ids, seen := 0, 0; ids < patrolIDs && seen < min(patrolTasks, tasks.count); ids++ {
		if w.lastTask == abi.MaxTaskID || w.tasksSeen >= tasks.count {
			w.lastTask, w.tasksSeen = 0, 0
		}
		w.lastTask++
		if t := lookUp(w.lastTask); t != nil {
			seen, w.tasksSeen = seen+1, w.tasksSeen+1
			if a, _ := t.sched.Arrears(); a.Owed > owed {
				s, _ := examineTask(t)
				return s
			}
		}
	}
	return suspect{}
}
