// Monkey makes system calls with random arguments.
//
//	monkey SEED CALLS
//
// As the first program it is the keeper, which starts copies of itself until they
// have made that many calls, checks that they have left nothing behind, and hands
// over to the shell. In a copy, every thread is a monkey.
//
// Go's runtime would not last long beside a monkey, and takes longer to start than
// most of them live. So the program must be linked with -ldflags=-E=main.start,
// and is written in the kernel's dialect: it has no heap.
package main

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/text"
)

//lint:file-ignore U1000 The assembly uses them.

// These are in assembly.

// start is the entry point. It calls run.
func start()

// trap makes a system call. The thread that a clone starts becomes the given monkey
// or, if that is nil, exits.
//
//go:noescape
func trap(number uintptr, a *args, recruit *monkey) int

// sigreturn returns from a signal to a frame, having first stored at sp and pc what
// the frame needs for that to come back here.
//
//go:noescape
func sigreturn(frame uintptr, sp, pc *uintptr)

// clock reads a counter that all CPUs share.
func clock() uint64

// landmarks is filled in by the assembly.
var landmarks struct {
	text, data, end uintptr
	onSignal        uintptr // a handler that returns
	onFault         uintptr // one that exits with the status faulted
	restorer        uintptr
}

// goroutine stands in for the runtime's g, with a stack limit of 0.
var goroutine [8]uintptr

// main never runs. It keeps start in the program.
func main() { start() }

// The statuses that a copy exits with.
const (
	finished = 0
	faulted  = 1
	misused  = 2
)

// A startup is what a program finds on its stack.
type startup struct {
	argc              int
	name, seed, calls *byte
}

func run(s *startup) {
	if s.argc != 3 {
		call(unix.SYS_EXIT_GROUP, args{misused})
	}
	seed, calls := random(decimal(s.seed)), decimal(s.calls)
	if call(unix.SYS_GETPID, args{}) == keeperID {
		theKeeper.run(seed, calls)
	}
	runTroop(seed, calls)
}

func decimal(p *byte) (n uint64) {
	for ; '0' <= *p && *p <= '9'; p = (*byte)(unsafe.Add(unsafe.Pointer(p), 1)) {
		n = n*10 + uint64(*p-'0')
	}
	return n
}

type args [6]uintptr

// call makes a system call in earnest. An error is negative.
func call(number uintptr, a args) int { return trap(number, &a, nil) }

// private is abi.Call, whose request would have to be on the heap.
func private[T any](op abi.Op, request *T) (ok bool) {
	return call(abi.Syscall, args{uintptr(op), addressOf(request), unsafe.Sizeof(*request)}) == 0
}

// addressOf is safe because no stack moves and nothing is collected.
func addressOf[T any](v *T) uintptr { return uintptr(unsafe.Pointer(v)) }

func bytesOf[T any](v *T) []byte { return unsafe.Slice((*byte)(unsafe.Pointer(v)), unsafe.Sizeof(*v)) }

func at[T any](address uintptr) *T { return (*T)(unsafe.Add(nil, address)) }

func signed(n int) uintptr { return uintptr(n) }

func open(path string, flags uintptr) int {
	var name [32]byte
	copy(name[:], path)
	return call(unix.SYS_OPENAT, args{signed(unix.AT_FDCWD), addressOf(&name), flags})
}

const self = "/bin/monkey"

// A command is a packed abi.Command.
type command struct {
	abi.CommandHeader
	strings [96]byte
}

// commandOf returns a command and its length. Each of its words must end with a NUL.
func commandOf(path string, argc, envc uint32, words string, detail ...any) (command, uint32) {
	c := command{CommandHeader: abi.CommandHeader{Affinity: abi.AnyCPU, Args: argc, Env: envc}}
	strings := text.Append(text.Append(c.strings[:0], "/\x00%s\x00", path), words, detail...)
	return c, uint32(int(unsafe.Offsetof(c.strings)) + len(strings))
}

// troopCommand starts a copy, whose descriptor 0 must lead to the keeper.
func troopCommand(seed, calls uint64) (command, uint32) {
	return commandOf(self, 3, 0, "monkey\x00%d\x00%d\x00", seed, calls)
}
