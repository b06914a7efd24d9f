//go:build linux

// Package guest makes many of each thing that Lagom limits, for the programs
// that test the limits and measure the costs below them.
package guest

import (
	"log"
	"os"
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
)

// PageSize is that of both ports.
const PageSize = 4096

// Check ends the program if there is an error.
func Check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Must is Check for a call with a result.
func Must[T any](result T, err error) T {
	Check(err)
	return result
}

// System reads the machine's figures.
func System() (s abi.System) {
	Check(abi.Call(&s))
	return s
}

// Await polls until done.
func Await(done func() bool) {
	for pause := unix.NsecToTimespec(int64(time.Millisecond)); !done(); {
		_ = unix.Nanosleep(&pause, nil) // a signal only shortens it
	}
}

// Command packs a command for Spawn.
func Command(args ...string) []byte {
	command := abi.Command{Dir: "/", Path: "/bin/" + args[0], Args: args, Env: []string{"TERM=dumb"}, Affinity: abi.AnyCPU}
	return Must(command.Pack())
}

// Spawn starts a packed command, with the rest of what the request says.
func Spawn(command []byte, request abi.Spawn) (pid int, err error) {
	var pinner runtime.Pinner
	pinner.Pin(&command[0])
	defer pinner.Unpin()
	request.Command, request.Len = uintptr(unsafe.Pointer(&command[0])), uint32(len(command))
	err = abi.Call(&request)
	return int(request.PID), err
}

// Wait returns a child's status.
func Wait(pid int) (status unix.WaitStatus) {
	Must(unix.Wait4(pid, &status, 0, nil))
	return status
}

// Kill ends a child, and waits for it.
func Kill(pid int) {
	Check(unix.Kill(pid, unix.SIGKILL))
	Wait(pid)
}

// Map maps the i'th of a series of pages, no two of which in a row are alike.
func Map(i int) (*byte, error) {
	protection := unix.PROT_READ | i%2*unix.PROT_WRITE
	page, err := unix.MmapPtr(-1, 0, nil, PageSize, protection, unix.MAP_PRIVATE|unix.MAP_ANON)
	return (*byte)(page), err
}

// Unmap undoes Map.
func Unmap(page *byte) { Check(unix.MunmapPtr(unsafe.Pointer(page), PageSize)) }

// Watch has an epoll watch a descriptor for input.
func Watch(epoll, fd int) error {
	return unix.EpollCtl(epoll, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN})
}

// Group creates or removes a group.
func Group(action abi.GroupAction, name string) error {
	path, _ := abi.GroupPathOf(name)
	settings := abi.GroupSettings{Weight: abi.DefaultGroupWeight, Period: abi.DefaultQuotaPeriod}
	return abi.Call(&abi.Group{Action: action, Path: path, Settings: settings})
}

func init() {
	log.SetFlags(0)
	log.SetPrefix(os.Args[0] + ": ")
}
