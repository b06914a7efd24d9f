package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/sys"
)

// Pipes, files and signals are tested on Linux's own. The test's executable is the shell.

// parentVariable holds the pid of the test, whose children stand for the first program.
const parentVariable = "LAGOM_SHELL_TEST"

func TestMain(m *testing.M) {
	if os.Getenv(parentVariable) == "" {
		os.Exit(m.Run())
	}
	k, err := sys.Open()
	if err != nil {
		panic(err)
	}
	os.Exit(int(start(linux{k}, os.Args[1:])))
}

// linux answers the few private calls that jobs need.
type linux struct{ sys.Kernel }

func (linux) Machine(*abi.Machine) error { return syscall.ENOSYS }
func (linux) Tasks(*abi.Tasks) error     { return nil }

func (linux) Self() string {
	self, _ := os.Executable()
	return self
}

func (k linux) PID() abi.TaskID {
	if os.Getenv(parentVariable) == fmt.Sprint(os.Getppid()) {
		return firstProgram
	}
	return k.Kernel.PID()
}

func (linux) Task(t *abi.Task) error {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", t.ID))
	if err != nil {
		return syscall.ESRCH
	}
	t.Program, t.State = t.ID, abi.Sleeping
	if strings.Contains(string(stat), ") T ") {
		t.State = abi.Stopped
	}
	return nil
}

func (linux) Spawn(command *abi.Command, streams sys.Streams, how sys.SpawnOptions) (abi.TaskID, error) {
	pid, err := syscall.ForkExec(command.Path, command.Args, &syscall.ProcAttr{
		Dir: command.Dir, Env: command.Env, Files: []uintptr{uintptr(streams[0]), uintptr(streams[1]), uintptr(streams[2])},
		Sys: &syscall.SysProcAttr{Setpgid: !how.Joins, Pdeathsig: syscall.SIGKILL},
	})
	return abi.TaskID(pid), err
}

func (k linux) Pipe() (sys.Pipe, error) {
	p, err := k.Kernel.Pipe()
	return polledPipe{p}, err
}

// A polledPipe looks again and again, since Linux wakes a writer only if the pipe was full.
type polledPipe struct{ sys.Pipe }

func (p polledPipe) AwaitEmpty(ctx context.Context) error {
	for {
		briefly, cancel := context.WithTimeout(ctx, time.Millisecond)
		err := p.Pipe.AwaitEmpty(briefly)
		cancel()
		if ctx.Err() != nil || !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
	}
}

// hostTimeout only ends a test that hangs.
const hostTimeout = time.Minute

// hostShell returns a shell in an empty directory. Its PATH has only itself, as shell.
func hostShell(t *testing.T, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), hostTimeout)
	t.Cleanup(cancel)
	self, bin := linux{}.Self(), t.TempDir()
	if err := os.Symlink(self, filepath.Join(bin, "shell")); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(ctx, self, args...)
	cmd.Dir, cmd.WaitDelay = t.TempDir(), time.Second
	cmd.Env = []string{fmt.Sprint(parentVariable, "=", os.Getpid()), "PATH=" + bin, "TERM=dumb", "TMPDIR=" + cmd.Dir, "GOCOVERDIR=" + t.TempDir()}
	return cmd
}

// outputOf runs a shell, and returns its stdout and stderr as one, and its status.
func outputOf(t *testing.T, cmd *exec.Cmd) (string, int) {
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return string(output), cmd.ProcessState.ExitCode()
}
