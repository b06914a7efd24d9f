package linux

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func init() {
	roles["linger"] = func([]string) error { return linger() }
	roles["describe"] = func(args []string) error {
		dir, err := os.Getwd()
		fmt.Printf("%q %s %s %#o\n", args, os.Getenv("WORD"), dir, unix.Umask(0))
		return err
	}
	roles["exit"] = func(args []string) error {
		status, err := strconv.Atoi(args[0])
		if err == nil {
			os.Exit(status)
		}
		return err
	}
	roles["exec"] = execFromAnotherThread
	roles["descriptors"] = func(args []string) error {
		fmt.Println(os.Getpid(), unix.Gettid() == os.Getpid())
		for _, arg := range args {
			fd, _ := strconv.Atoi(arg)
			_, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
			fmt.Println(err)
		}
		return nil
	}
	roles["parent"] = func([]string) error {
		cmd := exec.Command(self(), "linger")
		cmd.Stdin, cmd.Stdout = os.Stdin, os.Stdout
		return cmd.Run()
	}
	runtime.LockOSThread() // so that the roles run on the first thread
}

func execFromAnotherThread([]string) error {
	failed := make(chan error)
	for range 3 {
		go func() {
			for {
				spin()
			}
		}()
	}
	go func() {
		failed <- errors.Join(unix.Dup3(1, 40, 0), unix.Dup3(1, 41, unix.O_CLOEXEC), unix.Exec(self(), []string{"", "descriptors", "40", "41"}, nil))
	}()
	return <-failed
}

func TestChildGetsWhatItIsGiven(t *testing.T) {
	defer unix.Umask(unix.Umask(0o027))
	long := strings.Repeat("x", 10_000)
	cmd := exec.Command(self(), "describe", "", "two words", "\xff", long)
	cmd.Dir, cmd.Env = t.TempDir(), []string{"WORD=a=b"}
	got, err := cmd.Output()
	if want := fmt.Sprintf(`["" "two words" "\xff" %q] a=b %s 027`+"\n", long, cmd.Dir); string(got) != want || err != nil {
		t.Errorf("got %.100q, %v", got, err)
	}
}

func TestWaitSaysHowAChildEnded(t *testing.T) {
	if err := exec.Command(self(), "exit", "7").Run(); fmt.Sprint(err) != "exit status 7" {
		t.Errorf("after an exit: %v", err)
	}
	c := startChild(t, "linger")
	c.says("ready")
	var status unix.WaitStatus
	check(t, c.Process.Signal(unix.SIGSTOP))
	if _, err := unix.Wait4(c.Process.Pid, &status, unix.WUNTRACED, nil); status.StopSignal() != unix.SIGSTOP {
		t.Errorf("after a stop: %#x, %v", status, err)
	}
	check(t, c.Process.Kill())
	if err := c.Wait(); fmt.Sprint(err) != "signal: killed" || c.ProcessState.SysUsage().(*syscall.Rusage).Maxrss == 0 {
		t.Errorf("after a kill: %v, %+v", err, c.ProcessState.SysUsage())
	}
	_, err := unix.Wait4(-1, nil, 0, nil)
	wantError(t, "a wait with no child left", err, unix.ECHILD)
}

func TestExecKeepsTheProcessAndItsDescriptors(t *testing.T) {
	c := startChild(t, "exec")
	c.says(fmt.Sprint(c.Process.Pid, true))
	c.says("<nil>")
	c.says("bad file descriptor")
	c.finish()
}

func TestFailedExecSaysWhy(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, os.WriteFile("junk", bytes.Repeat([]byte{1}, 200), 0o755))
	check(t, os.WriteFile("data", nil, 0o644))
	for path, want := range map[string]error{"./none": unix.ENOENT, "./junk": unix.ENOEXEC, "./data": unix.EACCES, "./": unix.EACCES, "./data/x": unix.ENOTDIR} {
		wantError(t, path, exec.Command(path).Run(), want)
	}
	wantError(t, "too many arguments", exec.Command(self(), strings.Repeat("x", 1<<20)).Run(), unix.E2BIG)
}

func TestProgramThatWasJustWrittenRunsAndIsThenBusy(t *testing.T) {
	program, err := os.ReadFile(self())
	check(t, err)
	dir := t.TempDir()
	path := filepath.Join(dir, "copy")
	check(t, os.WriteFile(path, program, 0o755))
	t.Setenv("PATH", dir)
	cmd := exec.Command("copy", "linger")
	input, _ := cmd.StdinPipe()
	output, _ := cmd.StdoutPipe()
	check(t, cmd.Start())
	_, err = output.Read(make([]byte, 10))
	check(t, err)
	wantError(t, "overwriting it", os.WriteFile(path, nil, 0), unix.ETXTBSY)
	check(t, os.Remove(path))
	if got, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", cmd.Process.Pid)); got != path+" (deleted)" {
		t.Errorf("it runs %q, %v", got, err)
	}
	input.Close()
	check(t, cmd.Wait())
}

func TestSignalToAGroupReachesAGrandchild(t *testing.T) {
	c := startChild(t, "parent")
	c.says("ready")
	if group, err := unix.Getpgid(c.Process.Pid); group != c.Process.Pid {
		t.Errorf("its group is %d, %v", group, err)
	}
	check(t, unix.Kill(-c.Process.Pid, unix.SIGKILL))
	_, err := io.ReadAll(c.output) // which ends once both have
	check(t, err)
	wantError(t, "signalling its own group", errors.Join(unix.Kill(0, 0), unix.Kill(-unix.Getpgrp(), 0)), nil)
}

func TestOrphanRunsOn(t *testing.T) {
	r, w := pipe(t)
	input, feed := pipe(t)
	cmd := exec.Command(self(), "parent")
	cmd.Stdin, cmd.Stdout = input, w
	check(t, cmd.Start())
	w.Close()
	_, err := r.Read(make([]byte, 10))
	check(t, err)
	check(t, cmd.Process.Kill())
	cmd.Wait()
	if n, err := unix.Poll([]unix.PollFd{{Fd: int32(r.Fd()), Events: unix.POLLIN}}, 50); n > 0 {
		t.Errorf("the orphan's output has ended (%v)", err)
	}
	feed.Close()
	_, err = io.ReadAll(r)
	check(t, err)
}
