//go:build linux

package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/cmd/internal/trial"
	"github.com/lagom-os/lagom/cmd/internal/trial/guest"
)

// These trials run another program. All but control only give Lagom work to do, while the host watches.

// control runs examples/control, and returns how many periods it says that it missed.
func control() (report trial.Report, err error) {
	said, status, err := runChild(unix.Stdout, trial.ControlPath, "-n", strconv.Itoa(200*guest.Repeats))
	if err != nil {
		return report, err
	}
	const form = "missed %f periods in %d steps; the worst response took %s\npauses that last a period or more can explain %f"
	if _, err := fmt.Sscanf(string(said), form, &report.Value, &report.Operations, new(string), &report.Excused); err != nil || status != 0 {
		return report, fmt.Errorf("the child's wait status is %#x, and it said:\n%s", status, said)
	}
	return report, nil
}

// runLab runs every experiment. Their verdicts mean nothing on so slow a machine.
func runLab() (trial.Report, error) {
	said, _, err := runChild(unix.Stderr, trial.LabPath, "all")
	if err == nil && !bytes.HasSuffix(said, []byte(" 0 skipped\n")) {
		err = fmt.Errorf("it left out some experiments:\n%s", said)
	}
	return trial.Report{}, err
}

const fillSize = 256 << 20

// exitLarge has a child end with its memory in use. The first program's is never freed.
func exitLarge() (trial.Report, error) {
	said, status, err := runChild(unix.Stderr, os.Args[0], string(trial.Fill))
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

// runChild runs a program of the image to its end, and returns what it wrote to one of its descriptors.
func runChild(fd int, args ...string) (said []byte, status unix.WaitStatus, err error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, 0, err
	}
	defer r.Close()
	files := []uintptr{0, 1, 2}
	files[fd] = w.Fd()
	pid, err := syscall.ForkExec(args[0], args, &syscall.ProcAttr{Files: files})
	if err := errors.Join(err, w.Close()); err != nil {
		return nil, 0, fmt.Errorf("starting %s: %w", args[0], err)
	}
	said, readErr := io.ReadAll(r)
	_, err = unix.Wait4(pid, &status, 0, nil)
	return said, status, cmp.Or(readErr, os.NewSyscallError("wait4", err))
}
