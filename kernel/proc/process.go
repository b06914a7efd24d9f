//go:build linux

// Package proc runs programs: processes and their threads, loading, signals, futexes,
// and the OOM killer. Package linux decodes the system calls that lead here.
//
// A Thread is a kernel.Task with a user mode, and a Process is the threads that share an
// address space and a table of files. A method of Thread is called by that thread itself,
// unless its comment says otherwise.
//
// No thread is ever stopped or ended from outside. The sender of a signal changes the
// process's state and marks a signal as pending for the thread, which wakes it or brings it
// into the kernel. The thread then acts on that state itself: see deliver.go.
package proc

import (
	"cmp"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/list"
	"github.com/lagom-os/lagom/internal/text"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/net"
	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/kernel/vm"
)

// processLock guards every process's threads, signals and family. None of that is on
// the path of a wake-up, so one lock does.
var processLock kernel.Lock

// A Process is a running program.
type Process struct {
	// Fixed before it starts.
	pid   abi.TaskID
	first *Thread
	tier  mem.Tier

	// It changes only while p has one thread: see swapImage. Once p is exiting, only its own threads may use the space.
	image

	// Each thread has a reference until it is off its stack, and the parent has one until it
	// has waited. The first thread lasts as long as the process, to keep its pid in use.
	refs       atomic.Int32
	files      vfs.Table
	explained  atomic.Uint32 // a bit for each limit that the kernel has told it of
	lowestRank atomic.Uint32 // an rq.Rank that none of its threads is below
	uneven     atomic.Bool   // some have had another

	// Guarded by processLock.
	family
	inherited
	dir          vfs.Inode // its working directory
	replacing    bool      // an exec has loaded the successor
	successor    successor
	hasExeced    bool
	vforkParent  *Thread // that waits for it to exec
	threads      list.List[Thread]
	lastSearched *Thread // one of them, or nil
	reorderings  int     // counts changes to threads, other than adding to its end
	exitedUsage  Usage   // of the threads that have exited
	childrenUsed Usage   // of the children that have been waited for
	profiling    TimerSetting
	actions      [MaxSignal]SignalAction
	pending      pendingSignals // those for any thread
	aborted      bool           // the kernel ended it, and has said why
	exiting      bool
	status       WaitStatus // once it is exiting
	stopped      bool
	broadcast    broadcast
}

// A broadcast gets every thread of a process to look at its state, such as that it is
// exiting. A process can have thousands, and the sender may be an interrupt handler. So
// the sender tells only the first, and whichever threads run next tell the others.
type broadcast struct {
	left        int         // so many threads, from the first on, have yet to be told
	onlySignals bool        // it is just about pending signals, so a thread that blocks those is skipped
	active      atomic.Bool // left > 0; every thread checks it on its way back to user mode
}

// A WaitStatus says how a process ended, stopped or continued, as wait4 reports it.
type WaitStatus uint32

// Exited returns the status of a process that exits with a code.
func Exited(code uint8) WaitStatus { return WaitStatus(code) << 8 }

func killedBy(s unix.Signal) WaitStatus { return WaitStatus(s) }

// signal returns the one that ended the process, or 0.
func (s WaitStatus) signal() unix.Signal { return unix.Signal(s & 0x7f) }

// shellStatus returns the status that a shell would give.
func (s WaitStatus) shellStatus() uint8 {
	if s.signal() != 0 {
		return 128 + uint8(s.signal())
	}
	return uint8(s >> 8)
}

// PID returns p's id, which is its first thread's.
func (p *Process) PID() abi.TaskID { return p.pid }

// Space returns p's memory.
func (p *Process) Space() *vm.Space { return p.space }

// Files returns p's descriptors.
func (p *Process) Files() *vfs.Table { return &p.files }

// Tier returns that of the memory for p's kernel objects.
func (p *Process) Tier() mem.Tier { return p.tier }

// Dir returns a reference to p's working directory.
func (p *Process) Dir() vfs.Inode {
	processLock.Lock()
	defer processLock.Unlock()
	return p.dir.Ref()
}

// SetDir changes it, and takes over the reference.
func (p *Process) SetDir(dir vfs.Inode) {
	processLock.Lock()
	old := p.dir
	p.dir = dir
	processLock.Unlock()
	old.Unref()
}

// beginExit has every thread of p exit, unless that has begun. processLock is held.
func (p *Process) beginExit(status WaitStatus) {
	if !p.exiting {
		p.exiting, p.status = true, status
		exits.begun++
		p.tellAll()
	}
}

// tellAll starts a broadcast. processLock is held.
func (p *Process) tellAll() {
	b := &p.broadcast
	b.left, b.onlySignals = p.threads.Len(), false
	b.active.Store(b.left > 0)
	kernel.KickCPUs(p.space.CPUs())
	p.tellOne()
}

// tellOne makes sure that some thread will carry on p's broadcast, and that one will take
// each of its pending signals. processLock is held.
func (p *Process) tellOne() {
	if t := p.threads.First(); t != nil && p.broadcast.left > 0 {
		t.tell()
	}
	p.offerSignals()
}

// continueBroadcast tells the next thread that needs it, if that is among the first few.
// Those that it has dealt with go to the back of the list. processLock is held.
func (p *Process) continueBroadcast() {
	b := &p.broadcast
	for range min(b.left, maxOffers) {
		t := p.threads.First()
		p.threads.Remove(&t.link)
		p.threads.Append(t, &t.link)
		p.reorderings++
		b.left--
		if !b.onlySignals || p.pending.set&^t.blocked != 0 {
			t.tell()
			break
		}
	}
	b.active.Store(b.left > 0)
}

// tell has t, which may be any thread, look at its process's state. If that is to stop, to exit
// or to exec, t is expedited, since it must run to do so. processLock is held.
func (t *Thread) tell() {
	if p := t.process; p.exiting || p.stopped || p.replacing {
		t.expedite()
	}
	t.SetSignalPending()
}

// expedite lasts until t exits, or finds its process neither stopped nor exiting.
// So t never runs the program's own code meanwhile. processLock is held.
func (t *Thread) expedite() {
	t.expedited = true
	t.Expedite(abi.MinNice)
}

func (p *Process) isExiting() bool {
	processLock.Lock()
	defer processLock.Unlock()
	return p.exiting
}

func (p *Process) ref() *Process {
	p.refs.Add(1)
	return p
}

func (p *Process) unref() {
	if p.refs.Add(-1) == 0 {
		p.first.Unlist()
		p.first.free()
		if p.runtime != nil {
			p.runtime.Release()
		}
		mem.Delete(p)
	}
}

// largeSpace is the size of an address space that takes milliseconds to free.
const largeSpace = 32 << 20

// end frees most of p. It is called by t, p's last thread.
func (p *Process) end(t *Thread) {
	if p.keepsTree {
		p.killChildren()
	}
	if p.pid == kernel.FirstProgram {
		if err := vfs.Files.Sync(); err != 0 {
			kernel.Reportf(abi.Stderr, "lagom: some of what was written to mapped files could not be stored (errno %d)", int(err))
			p.status = cmp.Or(p.status, Exited(1))
		}
		// Its status alone looks like that of an exit. Shells keep quiet about these two.
		if s := p.status.signal(); s != 0 && s != unix.SIGINT && s != unix.SIGPIPE && !p.aborted {
			kernel.Reportf(abi.Stderr, "lagom: %s was ended by signal %d", p.name.Bytes(), int(s))
		}
		net.Drain(&p.files)
		finish(p.status.shellStatus())
	}
	if p.runtime != nil {
		p.runtime.ProcessEnds()
	}
	p.files.CloseAll()
	p.SetDir(vfs.Inode{})
	forSockets := net.ProgramEnds(p.pid)
	processLock.Lock()
	p.exitedUsage.OnCPU += forSockets
	p.leaveImage()
	processLock.Unlock()
	if p.space.Usage().Resident > largeSpace {
		t.Expedite(0) // so much work must leave other fair tasks their share
	}
	p.release()
	if p.replacing {
		p.successor.discard()
	}
	exits.finished.Add(1)
	exits.queue.Notify(kernel.AnyEvent)
	p.leaveFamily()
}

// abort ends t's process as a signal would, and says why.
func (t *Thread) abort(s unix.Signal, format string, detail ...any) {
	processLock.Lock()
	first := t.process.beginAbort(s)
	t.SetSignalPending()
	processLock.Unlock()
	if first {
		t.process.report("was ended", format, detail...)
	}
}

// beginAbort ends p, and reports whether the caller is the one to say why. processLock is held.
func (p *Process) beginAbort(s unix.Signal) (first bool) {
	first = !p.exiting
	p.aborted = p.aborted || first
	p.beginExit(killedBy(s))
	return first
}

// report says what has happened to p, and why.
func (p *Process) report(what, format string, detail ...any) {
	var why [kernel.MaxPrint / 2]byte
	kernel.Reportf(abi.Stderr, "lagom: %s (pid %d) %s: %s", p.name.Bytes(), p.pid, what, text.Append(why[:0], format, detail...))
}

// withProcess calls use, under processLock, with the process of that pid if there is one.
func withProcess(pid abi.TaskID, use func(*Process)) {
	kernel.WithTask(pid, func(task *kernel.Task) {
		if t := threadOf(task); t != nil && t.process.pid == pid {
			processLock.Lock()
			use(t.process)
			processLock.Unlock()
		}
	})
}

// ExitProcess has t's process end, as soon as t leaves its system call.
func (t *Thread) ExitProcess(status WaitStatus) {
	processLock.Lock()
	t.process.beginExit(status)
	t.SetSignalPending()
	processLock.Unlock()
}
