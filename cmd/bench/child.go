//go:build linux

package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/cmd/internal/trial"
	"github.com/lagom-os/lagom/internal/abi"
)

// These trials only give Lagom work to do, while the host watches.

// runLab runs every experiment. Their verdicts mean nothing on so slow a machine.
func runLab() (trial.Report, error) {
	said, _, err := runChild(trial.LabPath, "all")
	if err == nil && !bytes.HasSuffix(said, []byte(" 0 skipped\n")) {
		err = fmt.Errorf("it left out some experiments:\n%s", said)
	}
	return trial.Report{}, err
}

const fillSize = 256 << 20

// exitLarge has a child end with its memory in use. The first program's is never freed.
func exitLarge() (trial.Report, error) {
	said, status, err := runChild(os.Args[0], string(trial.Fill))
	if err == nil && status != 0 {
		err = fmt.Errorf("the child's wait status is %#x:\n%s", status, said)
	}
	return trial.Report{}, err
}

func fill() (trial.Report, error) {
	memory, err := unix.Mmap(-1, 0, fillSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	for i := 0; i < len(memory); i += os.Getpagesize() {
		memory[i] = 1
	}
	return trial.Report{}, os.NewSyscallError("mmap", err)
}

// runChild runs a program of the image to its end, and returns its standard error.
func runChild(args ...string) (said []byte, status unix.WaitStatus, err error) {
	command := abi.Command{Dir: "/", Path: args[0], Args: args, Affinity: abi.AnyCPU}
	packed, err := command.Pack()
	if err != nil {
		return nil, 0, err
	}
	var pinner runtime.Pinner
	pinner.Pin(&packed[0])
	defer pinner.Unpin()
	r, w, err := os.Pipe()
	if err != nil {
		return nil, 0, err
	}
	defer r.Close()
	child := abi.Spawn{Command: uintptr(unsafe.Pointer(&packed[0])), Len: uint32(len(packed)), Files: [...]int32{0, 1, int32(w.Fd())}}
	if err := errors.Join(abi.Call(&child), w.Close()); err != nil {
		return nil, 0, fmt.Errorf("starting %s: %w", args[0], err)
	}
	said, readErr := io.ReadAll(r)
	_, err = unix.Wait4(int(child.PID), &status, 0, nil)
	return said, status, cmp.Or(readErr, os.NewSyscallError("wait4", err))
}
