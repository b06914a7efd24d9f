package main

import (
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/goabi"
	"github.com/lagom-os/lagom/sched"
)

// A runtime that is overwritten crashes at once, and the kernel would see little of it. So every
// thread, sysmon too, is first caught in a signal handler that never returns. To the kernel each is
// still the M that it was. It then damages the runtime and makes the runtime's calls, by turns.
//
// Nothing that the handler calls may check its stack, allocate, or store a pointer.

// currentG returns the address of the calling thread's g.
func currentG() uintptr

// An action is the kernel's struct sigaction.
type action struct{ handler, flags, restorer, mask uintptr }

func setAction(signal unix.Signal, a *action) {
	if _, _, errno := unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(a)), 0, unsafe.Sizeof(a.mask), 0, 0); errno != 0 {
		check(errno)
	}
}

const (
	ignore                = 1 // SIG_IGN
	onStack, withRestorer = 0x08000000, 0x04000000
	futexWait, futexWake  = 128, 129
	maxThreads            = 32
	// calls is how many the threads make between them.
	calls = 5000
)

var (
	d                         goabi.Descriptor
	gFields, mFields, pFields []uintptr // the offsets
	variables                 []uintptr
	osyield                   func() // the runtime's, which the kernel knows by its address
	pid, epoll, pipe, seed    uintptr

	catcher  uintptr // the id of the thread that catches the others
	threads  [maxThreads]thread
	caught   atomic.Int32
	made     atomic.Int32 // calls
	underWay atomic.Bool

	// Filled in before underWay is set.
	victims  [1024]struct{ address, sound uintptr }
	structs  [128]uintptr // the addresses of Gs, Ms and Ps
	nVictims uintptr
	nStructs uintptr
)

var hostile = [...]uintptr{
	0, 0, 1, 1, 2, 3, 64, 65, goabi.GScan | goabi.GRunning, math.MaxInt32, math.MaxUint32, math.MaxInt64, math.MaxInt64 - 1000,
	1 << 63, math.MaxUint64, math.MaxUint64 - 7, 1<<47 - 4, 1 << 47, 1<<48 - 4,
	0xffff_0000_0000_0000, 0xffff_8000_0000_0000, 0xffff_8000_0010_0000, 0xffff_ffff_8010_0000, // the kernel's half
}

// A thread is the state of one that has been caught.
type thread struct {
	id, m, dice uintptr
	time        unix.Timespec
	event       unix.EpollEvent
}

func fieldsOf(layout any) (values []uintptr) {
	for _, field := range reflect.ValueOf(layout).Fields() {
		values = append(values, uintptr(field.Uint()))
	}
	return values
}

// scribble needs its own descriptor in the file /descriptor.
func scribble() {
	debug.SetGCPercent(-1)
	copy(d.Bytes(), must(os.ReadFile("/descriptor")))
	gFields, mFields, pFields = fieldsOf(d.G), fieldsOf(d.M), fieldsOf(d.P)
	variables = append(fieldsOf(d.Vars), uintptr(d.Vars.AllP)+8) // with allp's length
	code := new(d.Code.Yield)
	osyield = *(*func())(unsafe.Pointer(&code))
	r, w, err := os.Pipe()
	check(err)
	pid, epoll, pipe, seed = uintptr(os.Getpid()), uintptr(int32(*word(uintptr(d.Vars.EpollFD)))), w.Fd(), uintptr(rand.Uint64())
	check(unix.SetNonblock(int(pipe), true))
	for _, class := range []sched.Setting{sched.Idle, sched.Nice(19), sched.Nice(5), sched.Other} {
		must(sched.Go(spin, class))
	}
	for _, class := range []sched.Setting{sched.FIFO(1), sched.RR(2)} {
		must(sched.Go(func() { select {} }, class))
	}
	time.Sleep(time.Millisecond)

	setAction(unix.SIGURG, &action{handler: ignore})
	setAction(unix.SIGUSR1, &action{handler: reflect.ValueOf(runAmok).Pointer(), flags: onStack | withRestorer})
	catchAll()
	runtime.KeepAlive(r)
	runtime.KeepAlive(w)
}

//go:nosplit
func raw(call, a, b, c, d uintptr) uintptr {
	result, _, _ := syscall.RawSyscall6(call, a, b, c, d, 0, 0)
	return result
}

//go:nosplit
func word(address uintptr) *uintptr { return (*uintptr)(unsafe.Add(nil, address)) }

// catchAll catches the other threads, finds what there is to damage, and then catches its own.
//
//go:nosplit
func catchAll() {
	catcher = raw(unix.SYS_GETTID, 0, 0, 0, 0)
	var t thread
	for before, others := int32(0), int32(-1); before != others; t.sleep(time.Millisecond) {
		before, others = caught.Load(), 0 // in that order, since a free thread can start another
		for id := pid; id < pid+maxThreads; id++ {
			if id != catcher && raw(unix.SYS_TGKILL, pid, id, uintptr(unix.SIGUSR1), 0) == 0 {
				others++
			}
		}
	}
	addM(*word(currentG() + uintptr(d.G.M)))
	for i := range threads {
		addM(threads[i].m)
	}
	for i, allP := uintptr(0), uintptr(d.Vars.AllP); i < *word(allP + 8); i++ {
		addVictim(*word(allP) + 8*i)
		addStruct(*word(*word(allP) + 8*i), pFields)
	}
	for range 8 { // each bears on every call
		for _, address := range variables {
			addVictim(address)
		}
	}
	raw(unix.SYS_TGKILL, pid, catcher, uintptr(unix.SIGUSR1), 0)
}

//go:nosplit
func addM(m uintptr) {
	if m != 0 {
		addStruct(m, mFields)
		addStruct(*word(m + uintptr(d.M.CurG)), gFields)
	}
}

//go:nosplit
func addStruct(address uintptr, fields []uintptr) {
	if address != 0 {
		structs[nStructs] = address
		nStructs++
		for _, offset := range fields {
			addVictim(address + offset)
		}
	}
}

//go:nosplit
func addVictim(address uintptr) {
	victims[nVictims].address, victims[nVictims].sound = address, *word(address)
	nVictims++
}

// runAmok is the handler.
//
//go:nosplit
func runAmok() {
	m := *word(currentG() + uintptr(d.G.M))
	t := &threads[caught.Add(1)-1]
	t.m, t.id = m, raw(unix.SYS_GETTID, 0, 0, 0, 0)
	t.dice = seed ^ t.id<<32 | 1
	if t.id == catcher { // not sooner, or the M that it has just read could be a damaged one
		underWay.Store(true)
	}
	for !underWay.Load() {
		t.sleep(time.Millisecond)
	}
	for made.Add(1) < calls {
		t.damage()
		t.call()
	}
	raw(unix.SYS_EXIT_GROUP, 0, 0, 0, 0)
}

// roll returns a number below n, by Marsaglia's xorshift.
//
//go:nosplit
func (t *thread) roll(n uintptr) uintptr {
	t.dice ^= t.dice << 13
	t.dice ^= t.dice >> 7
	t.dice ^= t.dice << 17
	return t.dice % n
}

// damage changes a word. Most often it mends one, since the kernel
// gets furthest into a runtime that is nearly sound.
//
//go:nosplit
func (t *thread) damage() {
	v := &victims[t.roll(nVictims)]
	value := v.sound
	switch t.roll(20) {
	case 0, 1, 2, 3:
		value = hostile[t.roll(uintptr(len(hostile)))]
	case 4:
		value = t.roll(math.MaxUint64)
	case 5: // a cycle, or a struct of the wrong kind
		value = structs[t.roll(nStructs)]
	case 6:
		value += t.roll(16) - 8
	case 7: // the id of one of its own threads, or of the bystander's
		value = t.roll(pid + maxThreads)
	case 8: // a time that is just past, or is about to come
		raw(unix.SYS_CLOCK_GETTIME, unix.CLOCK_MONOTONIC, uintptr(unsafe.Pointer(&t.time)), 0, 0)
		value = uintptr(t.time.Sec*1e9+t.time.Nsec) + t.roll(2e6) - 1e6
	}
	*word(v.address) = value
}

//go:nosplit
func (t *thread) sleep(length time.Duration) {
	t.time = unix.Timespec{Nsec: int64(length)}
	raw(unix.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&t.time)), 0, 0, 0)
}

// futex returns one of those that mean something to the kernel, for a thread.
//
//go:nosplit
func (t *thread) futex(of *thread) uintptr {
	return [...]uintptr{
		uintptr(d.Vars.StopNote), uintptr(d.Vars.SafePointNote), uintptr(d.Vars.SysmonNote),
		of.m + uintptr(d.M.Park), of.m + uintptr(d.M.Park), of.m + uintptr(d.M.WaitSema),
	}[t.roll(6)]
}

// call makes one system call. The first thread never waits without a time-out.
//
//go:nosplit
func (t *thread) call() {
	length := time.Duration(t.roll(400e3))
	switch kind := t.roll(32); {
	case kind < 8:
		address, timeOut := t.futex(t), uintptr(unsafe.Pointer(&t.time))
		if t.time = (unix.Timespec{Nsec: int64(length)}); kind == 0 && t.id != pid {
			timeOut = 0
		}
		raw(unix.SYS_FUTEX, address, futexWait, *word(address)&math.MaxUint32, timeOut)
	case kind < 16:
		raw(unix.SYS_FUTEX, t.futex(&threads[t.roll(uintptr(caught.Load()))]), futexWake, maxThreads, 0)
	case kind < 22:
		t.sleep(length)
	case kind < 25:
		osyield()
	case kind < 27:
		raw(unix.SYS_SCHED_YIELD, 0, 0, 0, 0)
	case kind < 30:
		raw(unix.SYS_EPOLL_PWAIT, epoll, uintptr(unsafe.Pointer(&t.event)), 1, t.roll(2))
	case kind < 31:
		raw(unix.SYS_WRITE, pipe, uintptr(unsafe.Pointer(&t.event)), 1, 0)
	default: // it computes, and so can be found waiting for a CPU
		for range length / 64 {
			t.roll(2)
		}
	}
}
