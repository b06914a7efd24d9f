package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

func isStopped(pid string) bool {
	stat, _ := os.ReadFile("/proc/" + pid + "/stat")
	return bytes.Contains(stat, []byte(") T "))
}

func (in *invocation) qemuIsStopped() bool {
	pid, _ := os.ReadFile(in.pidFile())
	return isStopped(string(pid))
}

func TestStopPausesQEMUAndTheTimers(t *testing.T) {
	const limit = 3 * time.Second
	for _, flag := range []string{"-timeout", "-grace"} {
		t.Run(flag, func(t *testing.T) {
			t.Parallel()
			in := boot(t, "cat", "-c", "x", flag, limit.String())
			in.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // as a shell starts it
			var input *os.File
			in.Stdin, input = pipe(t)
			in.start().await(&in.stderr, "ready")
			if flag == "-grace" {
				in.signal(syscall.SIGTERM)
				in.await(&in.stdout, "signal 15\n")
			}
			in.signal(syscall.SIGTSTP)
			in.eventually("both to stop", func() bool { return in.qemuIsStopped() && isStopped(fmt.Sprint(in.Process.Pid)) })
			time.Sleep(limit)
			in.signal(syscall.SIGCONT)
			time.Sleep(100 * time.Millisecond) // for a timer that is due to go off
			input.Close()
			in.finish(0)
		})
	}
}

// underShell starts an interactive shell on a screen, and types in's command at it.
func underShell(in *invocation) *screen {
	// Unlike bash, dash leaves the terminal's modes as a job leaves them.
	dash, err := exec.LookPath("dash")
	if err != nil {
		in.t.Skip(err)
	}
	command := quote(in.Args...)
	in.Path, in.Args, in.Env = dash, []string{"dash", "-i"}, append(in.Env, "PS1=host$ ")
	s := onScreen(in)
	s.await(&s.stdout, "host$ ")
	s.press(command + "\n")
	s.await(&s.stdout, "ready")
	return s
}

// lagomPID returns that of QEMU's parent.
func (s *screen) lagomPID() (pid int) {
	qemu, _ := os.ReadFile(s.pidFile())
	stat, err := os.ReadFile("/proc/" + string(qemu) + "/stat")
	check(s.t, err)
	_, after, _ := strings.Cut(string(stat), ") ")
	_, err = fmt.Sscan(after, new(string), &pid)
	check(s.t, err)
	return pid
}

// do has the host's shell run a command, and waits for that to end.
func (s *screen) do(command string) {
	s.t.Helper()
	mark := fmt.Sprint(len(s.stdout.String()))
	s.press(command + "; echo done''" + mark + "\n")
	s.await(&s.stdout, "done"+mark)
}

func TestCtrlZStopsTheMachineAndBgLetsItRunWithoutInput(t *testing.T) {
	s := underShell(boot(t, "cat", "-c", "x"))
	s.press("\x1a")
	s.await(&s.stdout, "Stopped")
	s.eventually("QEMU to stop", s.qemuIsStopped)

	s.do("bg")
	s.do("kill -USR1 %1")
	s.await(&s.stdout, "signal 10")

	s.press("fg\n")
	s.press("typed\n")
	s.eventually("the guest's copy of the line", func() bool { return strings.Count(s.stdout.String(), "typed") == 2 })
	s.press("\x1c")
	s.await(&s.stdout, "signal 3")
	s.press("\x04")
	s.eventually("the end", s.qemuIsGone)
	s.press("exit\n")
	s.finish(0)
}

func TestTerminalIsRawOnlyInTheForeground(t *testing.T) {
	s := underShell(boot(t, "cat"))
	wantModesAsFound := func(when string) {
		if now := s.modes(); now != s.before {
			t.Errorf("%s the terminal's modes are %+v, and were %+v", when, now, s.before)
		}
	}
	s.awaitRaw()
	check(t, syscall.Kill(s.lagomPID(), syscall.SIGTSTP)) // Ctrl-Z would go to the guest's shell
	s.await(&s.stdout, "Stopped")
	wantModesAsFound("while stopped")

	s.do("bg")
	s.do("kill -USR1 %1")
	s.await(&s.stdout, "signal 10")
	wantModesAsFound("in the background")

	s.press("fg; exit\n")
	s.awaitRaw()
	s.press("\x1d")
	s.finish(130)
	wantModesAsFound("at the end")
}

func TestCtrlZIsIgnoredWithNoShellToContinue(t *testing.T) {
	s := onScreen(boot(t, "cat", "-c", "x"))
	s.await(&s.stdout, "ready")
	s.press("\x1a")
	time.Sleep(100 * time.Millisecond)
	s.press("\x04")
	s.finish(0)
}
