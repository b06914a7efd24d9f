package diag

import (
	"sync/atomic"
	"time"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/dev/console"
	"github.com/lagom-os/lagom/rq"
)

// The watchdog reports a task or a CPU that is stuck. This file has its scan,
// ping.go catches CPUs that spin, and report.go prints.
//
// It arms no timer while all is well. A CPU that is taking a timer or device
// interrupt anyway scans a few queues and tasks, now and then.
//
// The clock alone proves nothing, since it runs on while a host has the machine
// paused. So what is overdue by half of the limit is only a suspect. The other
// half must pass in small steps, with a scan at each to witness that CPUs run
// and that the suspect has not moved.
var watchdog struct {
	limit time.Duration // fixed before the first hook is called
	phase atomic.Uint32
	// Each CPU's own. Several may be armed, since the suspect may be a CPU's timer.
	timers [abi.MaxCPUs]scanTimer

	// Guarded by scanning, which nobody waits for.
	scanning atomic.Bool
	nextScan abi.Time
	suspect  suspect // there is one at a time
	lastCPU  abi.CPU
	tasks    kernel.TaskCursor
}

// The watchdog's phases. It says nothing more until what it reported is over.
const (
	watching uint32 = iota
	reporting
	reported
)

// DefaultWatchdog is the limit unless the boot line gives another.
const DefaultWatchdog = 10 * time.Second

var watchdogHooks = kernel.Watchdog{Scan: scan, Pinged: answerPing, Spin: onSpin}

// StartWatchdog has whatever is stuck for limit reported. A limit of 0 is none.
// The boot calls it once.
func StartWatchdog(limit time.Duration) {
	if limit == 0 {
		return
	}
	watchdog.limit = limit
	kernel.SetWatchdog(&watchdogHooks)
}

// These bound a scan, which keeps interrupts off for longer after a decision.
const (
	scansPerLimit = 200
	scanCPUs      = 8
	scanIDs       = 32
	scanTasks     = 3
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

// A scanTimer brings about the next scan while there is a suspect.
type scanTimer struct{ kernel.Timer }

// Expire implements kernel.Expirer. It asks for a call of scan even if another CPU
// has just made one, so that this CPU arms its timer again.
func (*scanTimer) Expire() { kernel.ScanAt(0) }

// scan is the last step of the interrupt of f.
func scan(f *arch.Frame) {
	w := &watchdog
	if !w.scanning.CompareAndSwap(false, true) {
		return
	}
	now, stalled := kernel.Now(), false
	if now >= w.nextScan {
		w.nextScan = now.Add(w.limit / scansPerLimit)
		stalled = investigate(now)
	}
	kernel.ScanAt(w.nextScan)
	s := w.suspect
	// A suspect is worth a timer, unless its waiting shows that timers are at work.
	if s.Owed > 0 && s.Neglect != rq.Underserved && !stalled && w.phase.Load() == watching {
		timer := &w.timers[thisCPU()]
		timer.Arm(w.nextScan, timer)
	}
	w.scanning.Store(false)
	if stalled {
		reportSuspect(&s, f)
	}
}

// thisCPU is meaningful only while interrupts are off.
func thisCPU() abi.CPU { return arch.ThisCPU().Number }

// investigate follows the suspect, or seeks one. It reports whether its time is up.
func investigate(now abi.Time) bool {
	s, limit := &watchdog.suspect, watchdog.limit
	if s.Owed > 0 && s.follow(now, 2*limit/scansPerLimit) && !console.Clogged() {
		return s.witnessed >= limit/2 && watchdog.phase.Load() == watching
	}
	if watchdog.phase.Load() == reported && unanswered(now) == 0 {
		watchdog.phase.Store(watching)
	}
	*s = seekCPU(now, limit/2)
	if s.Owed == 0 {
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
		kernel.WithTask(s.task, func(t *kernel.Task) { again, known = examineTask(t) })
		if !known {
			return true
		}
	}
	// A CPU that spins for a lock is alive, and onSpin watches over it.
	spinning := again.decisions == s.decisions && again.spins != s.spins
	if again.Owed <= s.Owed || again.Neglect != s.Neglect || again.Moves != s.Moves || spinning {
		return false
	}
	again.witnessed = s.witnessed + min(again.Owed-s.Owed, step)
	*s = again
	return true
}

func examineCPU(id abi.CPU, now abi.Time) suspect {
	g := kernel.GlanceAt(id)
	return suspect{
		cpu: id, Arrears: rq.Arrears{Owed: now.Since(g.Due), Moves: g.Decisions},
		decisions: g.Decisions, spins: cpus[id].spins,
	}
}

func examineTask(t *kernel.Task) (s suspect, known bool) {
	id := t.CPU()
	s = suspect{task: t.ID(), name: *t.Name(), cpu: id, decisions: kernel.GlanceAt(id).Decisions, spins: cpus[id].spins}
	s.Arrears, known = t.Arrears()
	return s, known
}

// seekCPU returns the first of the next few CPUs that is so late, if any.
func seekCPU(now abi.Time, late time.Duration) suspect {
	w, online := &watchdog, kernel.Online().Len()
	for range min(online, scanCPUs) {
		w.lastCPU = (w.lastCPU + 1) % abi.CPU(online)
		if now.Since(kernel.GlanceAt(w.lastCPU).Due) > late {
			return examineCPU(w.lastCPU, now)
		}
	}
	return suspect{}
}

// seekTask returns the first of the next few tasks that is owed so much, if any.
func seekTask(owed time.Duration) (found suspect) {
	watchdog.tasks.Advance(scanIDs, scanTasks, func(t *kernel.Task) bool {
		if a, _ := t.Arrears(); a.Owed <= owed {
			return true
		}
		found, _ = examineTask(t)
		return false
	})
	return found
}
