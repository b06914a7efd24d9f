package kernel

import (
	"time"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/text"
	"github.com/lagom-os/lagom/rq"
)

// theReport is the watchdog's. It belongs to whoever made the phase reporting.
var theReport report

type report struct {
	headline [MaxPrint]byte
	length   int
	at       abi.Time
	printer  *Task // while it prints
	cpus     [abi.MaxCPUs]cpuState
}

type cpuState struct {
	task  abi.TaskID
	name  abi.Name
	timer abi.Time
	queue rq.Glance
}

// reportSuspect is for the end of the interrupt of f. That code holds no lock,
// so interrupts can be on.
func reportSuspect(s *suspect, f *arch.Frame) {
	c := thisCPU()
	c.roll.answer(f)
	others := Online() &^ abi.Only(c.id)
	Current().Wake() // an idle task that slept would lose the CPU to any other
	arch.EnableInterrupts()
	if s.task == 0 {
		theReport.make(others, "stall: cpu%d is %v late for a timer or a wake-up", s.cpu, s.Owed)
	} else {
		theReport.make(others, "stall: task %d (%s) on cpu%d %s %v", s.task, s.name.Bytes(), s.cpu, neglects[s.Neglect], s.Owed)
	}
	arch.DisableInterrupts()
}

var neglects = [...]string{
	rq.Undelivered: "is awake, but has reached no run queue in",
	rq.Overslept:   "has slept past its time by",
	rq.PassedOver:  "outranks what runs there, and has waited for",
	rq.Underserved: "gets no turn, though its weight has earned it",
}

// reportSilence is for a CPU that spins, perhaps with interrupts off and locks held.
func reportSilence(silent abi.CPUSet, spun time.Duration) {
	if r := &theReport; watchdog.phase.Load() == reporting && r.printer == Current() {
		// Printing needs a lock that is stuck. Only stopping the machine frees it.
		stopMachine()
		r.print()
		Reportf(abi.Fatal, "the console is stuck too, so the machine stops")
		die()
	}
	for id := range silent.All() {
		theReport.make(Online(), "stall: cpu%d takes no interrupts, and cpu%d has spun for %v", id, Current().CPU(), spun)
		return
	}
}

// answerTime is how long a report waits for backtraces.
const answerTime = time.Second

// make reports a stall, unless the last is not over. It asks some CPUs where they are.
func (r *report) make(ask abi.CPUSet, format string, args ...any) {
	if !watchdog.phase.CompareAndSwap(watching, reporting) {
		return
	}
	r.length, r.at = len(text.Append(r.headline[:0], format, args...)), Now()
	// The states come first, since an IPI is all that some stalls need.
	for id := range Online().All() {
		c := &cpus[id]
		t := c.current()
		r.cpus[id] = cpuState{t.ID(), t.name, c.timer, c.queue.Glance()}
	}
	callRoll(ask)
	arch.Await(answerTime, func() bool { return unnoted() == 0 })
	for id := range unnoted().All() {
		cpus[id].peek()
	}
	forgetSpins()
	r.printer = Current()
	r.print()
	r.printer = nil
	watchdog.phase.Store(reported)
}

func unnoted() (set abi.CPUSet) {
	for id := range Online().All() {
		if !cpus[id].roll.noted() {
			set |= abi.Only(id)
		}
	}
	return set
}

func (r *report) print() {
	Reportf(abi.Fatal, "%s", r.headline[:r.length])
	for id := range Online().All() {
		r.printCPU(id)
		drainConsole() // the CPU that serves it may be the one that is stuck
		forgetSpins()
	}
}

func (r *report) printCPU(id abi.CPU) {
	s, roll := &r.cpus[id], &cpus[id].roll
	var buffer [MaxPrint]byte
	line := text.Append(buffer[:0], "cpu%d: ", id)
	if s.queue.Halted {
		line = text.Append(line, "halted")
	} else {
		line = text.Append(line, "runs task %d (%s)", s.task, s.name.Bytes())
	}
	line = text.Append(line, "; %d ready, %d with a time to wake", s.queue.Ready, s.queue.Sleepers)
	if s.queue.HasWoken {
		line = text.Append(line, ", some on the wake stack")
	}
	if s.queue.Locked {
		line = text.Append(line, ", queue locked")
	}
	switch {
	case s.timer >= timerSpent:
		line = text.Append(line, "; no timer")
	case s.timer < r.at:
		line = text.Append(line, "; timer %v overdue", r.at.Since(s.timer))
	default:
		line = text.Append(line, "; timer in %v", s.timer.Since(r.at))
	}
	if roll.called() {
		line = text.Append(line, "; takes no interrupts")
	}
	Reportf(abi.Fatal, "%s", line)

	switch {
	case !roll.noted():
		Reportf(abi.Fatal, "    no backtrace")
	case roll.where.depth == 0:
		Reportf(abi.Fatal, "    in its program")
	case !s.queue.Halted || roll.called():
		roll.where.print()
	}
}
