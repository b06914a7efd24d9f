//go:build linux

package linux

import (
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/list"
	"github.com/lagom-os/lagom/internal/text"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/vm"
)

// processLock guards every program's threads, signals and family. None of that is on
// the path of a wake-up, so one lock does.
var processLock kernel.Lock

// A process is a running program.
type process struct {
	// Fixed before it starts.
	pid   abi.TaskID
	name  abi.Name
	first *thread
	space *vm.Space
	tier  mem.Tier

	// Each thread holds it until it is off its stack, and so does being waited
	// for. The first thread stays with it, to keep its pid in the task table.
	holds    atomic.Int32
	files    descriptors
	refusals atomic.Uint32 // a bit for each that has been explained
	lowest   atomic.Uint32 // an rq.Rank that none of its threads is below

	// Guarded by processLock.
	family
	dir          path // its working directory
	threads      list.List[thread]
	lastFavoured *thread // one of them, or nil
	reshuffles   int     // of threads, other than by adding to its end
	retired      usage   // of the threads that have exited
	childrenUsed usage   // of the children that have been waited for
	profiling    cpuTimerSetting
	actions      [maxSignal]signalAction
	pending      pendingSignals // those for any thread
	explained    bool           // the kernel has said why it ended it
	exiting      bool
	status       waitStatus // once it is exiting
	stopped      bool
	// After a change in the last three, so many threads from the first on have
	// yet to be told. Telling them is unbounded work and the sender may be an
	// interrupt handler, so it falls to whichever of them runs next.
	untold      int
	onlySignals bool        // the news is just of pending signals, so those that block them need no telling
	news        atomic.Bool // untold > 0, for the way back to user mode
}

// A waitStatus says how a program ended, as wait4 reports it.
type waitStatus uint32

func exited(code uintptr) waitStatus { return waitStatus(code&0xff) << 8 }

func killedBy(s signal) waitStatus { return waitStatus(s) }

// signal returns the one that ended the program, or 0.
func (s waitStatus) signal() signal { return signal(s & 0x7f) }

// shellStatus returns the status that a shell would give.
func (s waitStatus) shellStatus() uint8 {
	if s.signal() != 0 {
		return 128 + uint8(s.signal())
	}
	return uint8(s >> 8)
}

// beginExit has every thread of p die, unless that has begun. processLock is held.
func (p *process) beginExit(status waitStatus) {
	if !p.exiting {
		p.exiting, p.status = true, status
		exits.begun++
		p.announce()
	}
}

// announce has every thread look at p's state. processLock is held.
func (p *process) announce() {
	p.untold, p.onlySignals = p.threads.Len(), false
	p.news.Store(p.untold > 0)
	kernel.InterruptCPUs(p.space.CPUs())
	p.passOnNews()
}

// passOnNews makes sure that some thread will act on p's news and its pending
// signals. processLock is held.
func (p *process) passOnNews() {
	if t := p.threads.First(); t != nil && p.untold > 0 {
		t.tell()
	}
	p.offerSignals()
}

// tellNext interrupts the next thread that needs telling, if that is among the
// first few. Those that it has dealt with go last. processLock is held.
func (p *process) tellNext() {
	for range min(p.untold, maxOffers) {
		t := p.threads.First()
		p.threads.Remove(&t.link)
		p.threads.Append(t, &t.link)
		p.reshuffles++
		if p.untold--; !p.onlySignals || p.pending.set&^t.blocked != 0 {
			t.tell()
			break
		}
	}
	p.news.Store(p.untold > 0)
}

// tell has t look at its program's state. If that is to stop or to exit, t is
// expedited, since it must run to do either. processLock is held.
func (t *thread) tell() {
	if p := t.process; p.exiting || p.stopped {
		t.expedite()
	}
	t.Interrupt()
}

// expedite lasts until t exits, or finds its program neither stopped nor exiting.
// So t never runs the program's own code meanwhile. processLock is held.
func (t *thread) expedite() {
	t.expedited = true
	t.Expedite(abi.MinNice)
}

func (p *process) isExiting() bool {
	processLock.Lock()
	defer processLock.Unlock()
	return p.exiting
}

func (p *process) hold() *process {
	p.holds.Add(1)
	return p
}

func (p *process) drop() {
	if p.holds.Add(-1) == 0 {
		p.first.Unlist()
		mem.Delete(p.first)
		mem.Delete(p)
	}
}

// largeSpace is the size of an address space that takes milliseconds to free.
const largeSpace = 32 << 20

// end is called by t, p's last thread.
func (p *process) end(t *thread) {
	if p.pid == kernel.FirstProgram {
		// Its status alone looks like that of an exit. Shells keep quiet about these two.
		if s := p.status.signal(); s != 0 && s != unix.SIGINT && s != unix.SIGPIPE && !p.explained {
			kernel.Reportf(abi.Stderr, "lagom: %s was ended by signal %d", p.name.Bytes(), int(s))
		}
		finish(p.status.shellStatus())
	}
	p.killChildren()
	for fd := p.files.nextOpen(0); fd < abi.MaxFiles; fd = p.files.nextOpen(fd + 1) {
		p.files.replace(fd, nil, false)
	}
	if p.space.Size() > largeSpace {
		t.Expedite(0) // so much work must leave other fair tasks their share
	}
	p.space.Delete()
	exits.finished.Add(1)
	exits.changed.Signal()
	p.leaveFamily()
}

// abort ends t's program with a message on its behalf.
func (t *thread) abort(s signal, format string, detail ...any) {
	processLock.Lock()
	first := t.process.condemn(s)
	t.Interrupt()
	processLock.Unlock()
	if first {
		t.process.report("was ended", format, detail...)
	}
}

// condemn ends p, and reports whether the caller is the one to say why. processLock is held.
func (p *process) condemn(s signal) (first bool) {
	first = !p.exiting
	p.explained = p.explained || first
	p.beginExit(killedBy(s))
	return first
}

// report says what has happened to p, and why.
func (p *process) report(what, format string, detail ...any) {
	var why [kernel.MaxPrint / 2]byte
	kernel.Reportf(abi.Stderr, "lagom: %s (pid %d) %s: %s", p.name.Bytes(), p.pid, what, text.Append(why[:0], format, detail...))
}

// withProgram calls use, under processLock, with the program of that pid if there is one.
func withProgram(pid abi.TaskID, use func(*process)) {
	kernel.WithTask(pid, func(task *kernel.Task) {
		if t := threadOf(task); t != nil && t.process.pid == pid {
			processLock.Lock()
			use(t.process)
			processLock.Unlock()
		}
	})
}

// exit_group(status) ends the program.
func (t *thread) exitGroup(a *args) (uintptr, errno) {
	processLock.Lock()
	t.process.beginExit(exited(a[0]))
	t.Interrupt()
	processLock.Unlock()
	return 0, 0
}

// getpid() returns the program's id.
func (t *thread) getpid(*args) (uintptr, errno) { return uintptr(t.process.pid), 0 }

// getuid() returns 0: there are no users or groups.
func (t *thread) getuid(*args) (uintptr, errno) { return 0, 0 }

// prlimit64(pid, resource, new, old) reads the caller's limits, which are fixed.
func (t *thread) prlimit(a *args) (uintptr, errno) {
	limit := uint64(unix.RLIM_INFINITY)
	switch resource := a.int(1); {
	case resource < 0 || resource > unix.RLIMIT_RTTIME:
		return 0, unix.EINVAL
	case a[2] != 0, a.int(0) != 0 && a.int(0) != int(t.process.pid):
		return 0, unix.EPERM
	case resource == unix.RLIMIT_NOFILE:
		limit = abi.MaxFiles
	case resource == unix.RLIMIT_STACK:
		limit = stackSize
	}
	return 0, vm.StoreOptional(a[3], &unix.Rlimit{Cur: limit, Max: limit})
}
