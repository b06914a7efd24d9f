//go:build linux

package main

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/cmd/internal/trial"
	"github.com/lagom-os/lagom/cmd/internal/trial/guest"
)

// forEver is a trial that runs in the background.
func forEver(operation func() error) (trial.Report, error) {
	guest.Begun()
	err := operation()
	for guest.Lapped(); err == nil; {
		err = operation()
	}
	return trial.Report{}, err
}

var page = make([]byte, 4<<10)

// cycleFile writes a small file, renames it, reads it and removes it.
func cycleFile() error {
	const draft, final = "/tmp/draft", "/tmp/final"
	if err := os.WriteFile(draft, page, 0o666); err != nil {
		return err
	}
	if err := os.Rename(draft, final); err != nil {
		return err
	}
	if _, err := os.ReadFile(final); err != nil {
		return err
	}
	return os.Remove(final)
}

// workFiles makes, lists and removes many small files and a large one.
func workFiles() error {
	const dir, small, large = "/tmp/work", 1000, 32 << 20
	err := errors.Join(os.Mkdir(dir, 0o777), os.WriteFile(dir+"/large", make([]byte, large), 0o666))
	for i := 0; i < small && err == nil; i++ {
		err = errors.Join(cycleFile(), os.WriteFile(fmt.Sprint(dir, "/", i), page, 0o666))
	}
	return errors.Join(err, os.RemoveAll(dir))
}

// udpFlood sends datagrams of all sizes, and reads only half as many.
func udpFlood() (trial.Report, error) {
	sink, err := net.ListenPacket("udp", loopback)
	if err != nil {
		return trial.Report{}, err
	}
	source, err := net.Dial("udp", sink.LocalAddr().String())
	if err != nil {
		return trial.Report{}, err
	}
	datagram := make([]byte, 60_000)
	return forEver(func() error {
		_, err1 := source.Write(datagram[:messageSize])
		_, err2 := source.Write(datagram[:rand.N(len(datagram))])
		if err := errors.Join(err1, err2); err != nil {
			return err
		}
		_, _, err := sink.ReadFrom(datagram)
		return err
	})
}

func connectFlood() (trial.Report, error) {
	listener, err := listen(echo)
	if err != nil {
		return trial.Report{}, err
	}
	return forEver(caller(listener))
}

// runSelf runs this program to its end.
func runSelf(args ...string) error {
	child := exec.Command(os.Args[0], args...)
	child.Stdin, child.Stdout, child.Stderr = os.Stdin, io.Discard, os.Stderr
	return child.Run()
}

// fill faults a GiB in, and leaves it for the kernel to free. It takes three shares of the CPU, to be done in time.
func fill() (trial.Report, error) {
	runtime.LockOSThread()
	if err := unix.Setpriority(unix.PRIO_PROCESS, unix.Gettid(), -5); err != nil {
		return trial.Report{}, os.NewSyscallError("setpriority", err)
	}
	memory, err := unix.Mmap(-1, 0, 1<<30, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	for i := 0; i < len(memory); i += os.Getpagesize() {
		memory[i] = 1
	}
	return trial.Report{}, os.NewSyscallError("mmap", err)
}
