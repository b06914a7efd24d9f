package linux

import (
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/sched"
)

const noSuchThread = 1<<31 - 1

// Each row is also wrong in the ways that come later.
func TestSetattrReportsItsFirstError(t *testing.T) {
	const size, unknownPolicy = unix.SizeofSchedAttr, 99
	type longAttr struct {
		unix.SchedAttr
		more [8]byte
	}
	attr := func(a unix.SchedAttr) unsafe.Pointer { return unsafe.Pointer(&a) }
	unreadable := markedPages(t, 1)
	check(t, unreadable.forbid())
	for _, test := range []struct {
		name   string
		thread int
		attr   unsafe.Pointer
		flags  uintptr
		want   error
	}{
		{"null", noSuchThread, nil, 0, unix.EINVAL},
		{"negative id", -1, unreadable.base(), 0, unix.EINVAL},
		{"flags", noSuchThread, unreadable.base(), 1, unix.EINVAL},
		{"unreadable", noSuchThread, unreadable.base(), 0, unix.EFAULT},
		{"too small", noSuchThread, attr(unix.SchedAttr{Size: 47, Policy: unknownPolicy}), 0, unix.E2BIG},
		{"too large", noSuchThread, attr(unix.SchedAttr{Size: 1 << 20, Policy: unknownPolicy}), 0, unix.E2BIG},
		{"unknown field set", noSuchThread, unsafe.Pointer(&longAttr{unix.SchedAttr{Size: size + 8}, [8]byte{7: 1}}), 0, unix.E2BIG},
		{"unknown field zero", noSuchThread, unsafe.Pointer(&longAttr{SchedAttr: unix.SchedAttr{Size: size + 8}}), 0, unix.ESRCH},
		{"no such thread", noSuchThread, attr(unix.SchedAttr{Size: size, Policy: unknownPolicy}), 0, unix.ESRCH},
		{"unknown policy", 0, attr(unix.SchedAttr{Size: size, Policy: unknownPolicy}), 0, unix.EINVAL},
		{"FIFO without a priority", 0, attr(unix.SchedAttr{Size: size, Policy: unix.SCHED_FIFO}), 0, unix.EINVAL},
		{"RR above 99", 0, attr(unix.SchedAttr{Size: size, Policy: unix.SCHED_RR, Priority: 100}), 0, unix.EINVAL},
		{"OTHER with a priority", 0, attr(unix.SchedAttr{Size: size, Priority: 1}), 0, unix.EINVAL},
		{"DEADLINE without times", 0, attr(unix.SchedAttr{Size: size, Policy: unix.SCHED_DEADLINE}), 0, unix.EINVAL},
	} {
		_, _, errno := unix.RawSyscall(unix.SYS_SCHED_SETATTR, uintptr(test.thread), uintptr(test.attr), test.flags)
		wantError(t, test.name, errorOf(errno), test.want)
	}
}

// Linux has slices from 6.12.
func TestSetattrClamps(t *testing.T) {
	id := int(repeat(t, func() { time.Sleep(time.Millisecond) }).ID())
	for given, want := range map[time.Duration]time.Duration{1: 100 * time.Microsecond, time.Hour: 100 * time.Millisecond} {
		check(t, unix.SchedSetAttr(id, &unix.SchedAttr{Nice: 1000, Runtime: uint64(given)}, 0))
		got, err := unix.SchedGetAttr(id, 0)
		check(t, err)
		if got.Nice != 19 || time.Duration(got.Runtime) != want {
			t.Errorf("got nice %d and slice %v, want 19 and %v", got.Nice, time.Duration(got.Runtime), want)
		}
	}
}

func getcpu() sched.CPU {
	var cpu uint32
	unix.RawSyscall(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&cpu)), 0, 0)
	return sched.CPU(cpu)
}

func move(thread sched.ThreadID, to ...sched.CPU) error {
	var set unix.CPUSet
	for _, cpu := range to {
		set.Set(int(cpu))
	}
	return unix.SchedSetaffinity(int(thread), &set)
}

func TestSetaffinityErrors(t *testing.T) {
	wantError(t, "no CPU", move(0), unix.EINVAL)
	wantError(t, "a CPU that is absent", move(0, 1023), unix.EINVAL)
	wantError(t, "no such thread", move(noSuchThread), unix.ESRCH)
}

func TestSetaffinityMovesItsCaller(t *testing.T) {
	cpus := twoCPUs(t)
	check(t, sched.Run(func() {
		for i := range 200 {
			check(t, move(0, cpus[i%2]))
			if got := getcpu(); got != cpus[i%2] {
				t.Fatalf("move %d left it on CPU %d", i, got)
			}
		}
	}))
}

// A traveller is a thread that checks where it is, whenever it runs.
type traveller struct {
	id        sched.ThreadID
	due, seen atomic.Pointer[sched.CPU] // nil while it is being moved; the last due that it checked
}

func newTraveller(t *testing.T, between func(), settings ...sched.Setting) *traveller {
	tr := new(traveller)
	tr.id = repeat(t, func() {
		between()
		if due, at := tr.due.Load(), getcpu(); due != nil && due == tr.due.Load() {
			if at != *due && due != tr.seen.Load() {
				t.Errorf("it ran on CPU %d after its move to %d", at, *due)
			}
			tr.seen.Store(due)
		}
	}, settings...).ID()
	return tr
}

func (tr *traveller) send(t *testing.T, to sched.CPU) {
	tr.due.Store(nil)
	if err := move(tr.id, to); err != nil {
		t.Error(err)
	}
	tr.due.Store(&to)
}

func (tr *traveller) hasArrived() bool { return tr.seen.Load() == tr.due.Load() }

func spin()  {}
func yield() { unix.Syscall(unix.SYS_SCHED_YIELD, 0, 0, 0) }
func nap()   { unix.Nanosleep(timespec(200*time.Microsecond), nil) }

func TestSetaffinityMovesAnotherThread(t *testing.T) {
	cpus := twoCPUs(t)
	for _, test := range []struct {
		name    string
		between func()
		rivals  int // on each CPU
	}{
		{"running", spin, 0},
		{"waiting", yield, 2},
		{"sleeping", func() { unix.Nanosleep(timespec(10*time.Millisecond), nil) }, 0},
	} {
		t.Run(test.name, func(t *testing.T) {
			for i := range 2 * test.rivals {
				repeat(t, spin, sched.CPUs{cpus[i%2]})
			}
			tr := newTraveller(t, test.between)
			for i := range 10 {
				tr.send(t, cpus[i%2])
				eventually(t, "it to run again", tr.hasArrived)
			}
		})
	}
}

func TestNoThreadIsLostOrMisplacedInManyMoves(t *testing.T) {
	cpus := twoCPUs(t)
	var travellers [2][]*traveller
	for i := range travellers {
		for _, between := range []func(){spin, yield, nap, nap} {
			travellers[i] = append(travellers[i], newTraveller(t, between))
		}
	}
	var movers []*sched.Thread
	for i, own := range travellers {
		movers = append(movers, start(t, func() {
			random := rand.New(rand.NewPCG(uint64(i), 0))
			for n := range 3000 {
				own[random.IntN(len(own))].send(t, cpus[random.IntN(2)])
				if n%32 == 0 {
					nap()
				}
			}
		}, sched.CPUs{cpus[i]}))
	}
	for i, mover := range movers {
		mover.Wait()
		for _, tr := range travellers[i] {
			eventually(t, "each to run again", tr.hasArrived)
		}
	}
}
