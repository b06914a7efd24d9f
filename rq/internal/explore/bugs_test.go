package explore

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
)

// A bug replaces one piece of a file. In its text, BUG is true if it is in effect.
type bug struct {
	name, file   string
	right, wrong string
	scenario     string
	delay        bool
	symptom      string
}

var bugs = []bug{
	{"a waker ignores a task that is Blocking", "rq/runstate.go",
		"if t.state.change(Blocking, Queued) {", "if BUG || t.state.change(Blocking, Queued) {", "wake/sleep", false, "is lost"},
	{"a wake-up sends no IPI", "rq/wake.go",
		"if top != nil || home == q {", "if BUG || top != nil || home == q {", "wake/sleep", false, "is lost"},
	{"a time-out does not claim its task", "rq/decide.go",
		"case t.state.change(Sleeping, Waking):", "case t.state.change(Sleeping, Waking) || BUG:", "wake/time-out", false, "panic"},
	{"a waker moves a task that is unsaved", "rq/wake.go",
		"if q.unsaved.Load() == t {", "if !BUG && q.unsaved.Load() == t {", "wake/move/switch", false, "saved its registers"},
	{"a pull takes a task that is unsaved", "rq/balance.go",
		"case t == other.unsaved.Load():", "case !BUG && t == other.unsaved.Load():", "yield/pull", false, "saved its registers"},
	{"a CPU that falls idle does not pull", "rq/level.go",
		"q.chores |= pull", "if !BUG { q.chores |= pull }", "yield/pull", false, "waits while"},
	{"a CPU that falls idle does not ask for a blocker", "rq/balance.go",
		"q.askBlockers()", "if !BUG { q.askBlockers() }", "aside/pull", false, "waits behind"},
	{"a pull holds its own lock", "rq/balance.go",
		"\tother.enter()", "if BUG { q.lock() }; other.enter()", "yield/pull", false, "with a queue locked"},
	{"a change locks the queue that its task has left", "rq/task.go",
		"if t.queue.Load() == q {", "if BUG || t.queue.Load() == q {", "nice/move", false, "panic"},
	{"a favour outlives its task's stay", "rq/classes.go",
		"if q.favour.task == t {", "if !BUG && q.favour.task == t {", "favour/move", false, "saved its registers"},
	{"interrupts come on before the halt", "kernel/wait.go",
		"arch.Halt()", "if BUG { arch.EnableInterrupts(); arch.DisableInterrupts() }; arch.Halt()", "wake/halt", false, "missed a wake-up"},
	{"Interrupt leaves a running task alone", "kernel/wait.go",
		"if t.sched.RunState() == rq.Queued {", "if !BUG && t.sched.RunState() == rq.Queued {", "stop/kill", false, "runs on"},
	{"Wake has no fence", "kernel/wait.go",
		"Wake() {\n\tarch.Fence()", "Wake() {\n\tif !BUG { arch.Fence() }", "wake/sleep", true, "is lost"},
	{"Interrupt has no fence", "kernel/wait.go",
		"Store(true)\n\tarch.Fence()", "Store(true)\n\tif !BUG { arch.Fence() }", "kill/sleep", true, "is lost"},
	{"Signal has no fence", "kernel/event.go",
		"arch.Fence()", "if !BUG { arch.Fence() }", "event/sleep", true, "is lost"},
	{"a flush has no fence", "kernel/mem/tlb.go",
		"arch.Fence()", "if !BUG { arch.Fence() }", "unmap/enter", true, "TLB holds"},
	{"a CPU joins a space after loading it", "kernel/mem/tlb.go",
		"s.cpus.Or(uint64(m.self))\n\ts.table.Activate()", "if !BUG { s.cpus.Or(uint64(m.self)) }; s.table.Activate(); s.cpus.Or(uint64(m.self))", "unmap/enter", false, "TLB holds"},
	{"a flush waits with interrupts off", "kernel/mem/tlb.go",
		"was.Restore()", "if !BUG { was.Restore() }", "unmap/unmap", false, "spins for ever"},
	{"a second mover is shown by stores alone", "rq/movers.go",
		"case by > 0:", "case by > 0 && !(BUG && m.len > 1):", "push/pull/crowded", true, "waits while"},
}

func (b bug) plant(t *testing.T, text string) string {
	if strings.Count(text, b.right) != 1 {
		t.Fatalf("cannot plant %q: %s must hold %q once", b.name, b.file, b.right)
	}
	const planted = "planted.Planted"
	if !strings.Contains(text, planted) {
		text = strings.Replace(text, "\nimport ", "\nimport planted"+standIn+"\nimport ", 1)
	}
	return strings.Replace(text, b.right, strings.ReplaceAll(b.wrong, "BUG", "("+planted+" == "+strconv.Quote(b.name)+")"), 1)
}

func TestPlantedBugsAreFound(t *testing.T) {
	t.Parallel()
	explorer := build(t, bugs)
	for _, b := range bugs {
		t.Run(b.name, func(t *testing.T) {
			cmd := exec.CommandContext(t.Context(), explorer, "-run=^"+b.scenario+"$", "-bound=3", "-delay="+strconv.FormatBool(b.delay))
			cmd.Env = append(os.Environ(), "PLANTED="+b.name)
			out, _ := cmd.CombinedOutput()
			if _, failure, found := strings.Cut(string(out), " FAILS: "); !found || !strings.Contains(failure, b.symptom) {
				t.Errorf("want a failure that says %q", b.symptom)
			}
			t.Logf("\n%s", out)
		})
	}
}
