package qemu

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/lagom-os/lagom/qemu/monitor"
)

// monitorFlags give QEMU a monitor on its first descriptor after the standard three.
var monitorFlags = []string{"-chardev", "socket,id=lagom-monitor,fd=3", "-mon", "chardev=lagom-monitor,mode=control"}

// socketBuffer is about what Linux gives a socket anyway. macOS gives 8 KiB.
const socketBuffer = 128 << 10

// socketPair returns the ends of a connection that has no name, so that nothing
// else can reach it. Ours takes deadlines.
func socketPair() (ours, its *os.File, err error) {
	syscall.ForkLock.RLock() // macOS cannot make them close on exec at once
	defer syscall.ForkLock.RUnlock()
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	syscall.CloseOnExec(ends[0])
	syscall.CloseOnExec(ends[1])
	for _, end := range ends {
		syscall.SetsockoptInt(end, syscall.SOL_SOCKET, syscall.SO_SNDBUF, socketBuffer) // if that fails, it is only slower
	}
	syscall.SetNonblock(ends[0], true) // if that fails, so does SetDeadline
	return os.NewFile(uintptr(ends[0]), "monitor"), os.NewFile(uintptr(ends[1]), "monitor"), nil
}

// examineTime is how long QEMU has to say what its CPUs are doing.
const examineTime = 5 * time.Second

// examine pauses m, and returns a paragraph on its CPUs, or "" if it has no Kernel.
func (m Machine) examine(conn *os.File) string {
	if m.Kernel == "" {
		return ""
	}
	var lines []string
	err := conn.SetDeadline(time.Now().Add(examineTime))
	if err == nil {
		lines, err = monitor.Describe(conn, m.Arch, m.CPUs, m.Kernel)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		lines = append(lines, fmt.Sprintf("unknown: QEMU did not answer within %v", examineTime))
	} else if err != nil {
		lines = append(lines, "unknown: "+err.Error())
	}
	return "\nWhat the CPUs were doing:\n  " + strings.Join(lines, "\n  ")
}

// resume lets m run on after examine. If that fails, m is silent and is soon ended.
func (m Machine) resume(conn *os.File) {
	if m.Kernel != "" && conn.SetDeadline(time.Now().Add(examineTime)) == nil {
		_ = monitor.Resume(conn)
	}
}
