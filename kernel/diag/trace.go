package diag

import (
	"syscall"
	"time"
	"unsafe"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/net"
	"github.com/lagom-os/lagom/rq"
)

// tracer holds the machine's one trace. A run queue takes the lock when a task
// exits, so nothing else is ever locked under it.
var tracer struct {
	lock    arch.SpinLock
	current *recording
}

// A recording is a trace's memory.
type recording struct {
	rings  [abi.MaxCPUs]rq.Ring
	span   abi.TraceSpan
	frozen bool
	// Each task is at its id, modulo the length. Ids are given out in turn, so a
	// name lasts until that many more tasks have started.
	tasks [3072]namedTask
}

type namedTask struct {
	abi.TraceTask
	thread abi.Name
}

type (
	shortRing = [abi.ShortRing]abi.Event
	longRing  = [abi.LongRing]abi.Event
)

// newRecording returns one with a ring for each CPU, or nil if memory has run out.
func newRecording(long bool) *recording {
	r := mem.New[recording](mem.Ordinary)
	if r == nil {
		return nil
	}
	r.span.CPUs = uint32(kernel.Online().Len())
	_, free := mem.Usage()
	long = long && uint64(r.span.CPUs)*uint64(unsafe.Sizeof(longRing{})) <= free/8
	for id := range r.span.CPUs {
		r.rings[id].Events, r.rings[id].Exited = newRing(long), nameExited
		if r.rings[id].Events == nil {
			r.free()
			return nil
		}
	}
	return r
}

func newRing(long bool) []abi.Event {
	if long {
		if events := mem.New[longRing](mem.Ordinary); events != nil {
			return events[:]
		}
	}
	if events := mem.New[shortRing](mem.Ordinary); events != nil {
		return events[:]
	}
	return nil
}

func (r *recording) free() {
	for id := range r.span.CPUs {
		switch events := r.rings[id].Events; len(events) {
		case abi.LongRing:
			mem.Delete((*longRing)(events))
		case abi.ShortRing:
			mem.Delete((*shortRing)(events))
		}
	}
	mem.Delete(r)
}

// ControlTrace answers a program's abi.Trace.
func ControlTrace(request *abi.Trace) (err syscall.Errno) {
	switch request.Action {
	case abi.DescribeTrace:
	case abi.StartTrace:
		err = startTrace(request.Long)
	case abi.FreezeTrace:
		err = freezeTrace(request.Mark)
	case abi.ClearTrace:
		clearTrace()
	default:
		err = syscall.EINVAL
	}
	describeTrace(request)
	return err
}

func startTrace(long bool) syscall.Errno {
	r := newRecording(long)
	if r == nil {
		return syscall.ENOMEM
	}
	tracer.lock.Lock()
	old := tracer.current
	if old != nil && !old.frozen {
		tracer.lock.Unlock()
		r.free()
		return syscall.EBUSY
	}
	for id := range abi.CPU(r.span.CPUs) {
		kernel.TraceCPU(id, &r.rings[id])
	}
	net.Trace(true)
	tracer.current, r.span.Start = r, kernel.Now()
	// Each CPU then records what it is running, even if that never changes.
	kernel.SendIPI(kernel.Online())
	tracer.lock.Unlock()
	old.retire()
	return 0
}

func freezeTrace(mark abi.Mark) syscall.Errno {
	// Naming tasks takes a while, so a busy ring must be stopped first.
	tracer.lock.Lock()
	r := tracer.current
	recording := r != nil && !r.frozen
	if recording {
		r.frozen, r.span.End, r.span.Mark = true, kernel.Now(), mark
		stopQueues()
	}
	tracer.lock.Unlock()
	if !recording {
		return syscall.ENOENT
	}
	nameLiveTasks()
	return 0
}

func clearTrace() {
	tracer.lock.Lock()
	old := tracer.current
	tracer.current = nil
	stopQueues()
	tracer.lock.Unlock()
	old.retire()
}

func stopQueues() {
	net.Trace(false)
	for id := range kernel.Online().All() {
		kernel.TraceCPU(id, nil)
	}
}

// retire frees r, unless it is nil. The queues have been told to stop using it, and
// a CPU records with interrupts off, so once it has taken an IPI it has done with r.
func (r *recording) retire() {
	if r == nil {
		return
	}
	for id := range kernel.Online().All() {
		taken := ipisTaken(id)
		was := arch.DisableInterrupts()
		kernel.SendIPI(abi.Only(id))
		was.Restore()
		for ipisTaken(id) == taken {
			kernel.Sleep(100 * time.Microsecond)
		}
	}
	r.free()
}

func ipisTaken(id abi.CPU) uint64 {
	var reading rq.Reading
	kernel.ReadCPU(id, &reading)
	return reading.Counters.IPIs + reading.Counters.Doorbells
}

func nameExited(t *rq.Task) { nameInTrace(kernel.TaskOf(t)) }

func nameLiveTasks() {
	for id := kernel.WithNextTask(0, nameInTrace); id != 0; {
		id = kernel.WithNextTask(id, nameInTrace)
	}
}

func nameInTrace(t *kernel.Task) {
	task := namedTask{t.Identity(), t.ThreadName()}
	tracer.lock.Lock()
	defer tracer.lock.Unlock()
	if r := tracer.current; r != nil {
		r.tasks[int(task.ID)%len(r.tasks)] = task
	}
}
