package main

import (
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// A screen is a terminal that lagom runs in. All that it shows goes to stdout.
type screen struct {
	*invocation
	keyboard *os.File
	before   unix.Termios
}

func onScreen(in *invocation) *screen {
	keyboard, tty, err := pty.Open()
	check(in.t, err)
	in.t.Cleanup(func() { tty.Close(); keyboard.Close() })
	check(in.t, pty.Setsize(keyboard, &pty.Winsize{Cols: 100, Rows: 30}))
	in.Stdin, in.Stdout, in.Stderr = tty, tty, tty
	in.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	s := &screen{invocation: in, keyboard: keyboard}
	s.before = s.modes()
	go io.Copy(&in.stdout, keyboard)
	in.start()
	return s
}

func (s *screen) modes() unix.Termios {
	modes, err := unix.IoctlGetTermios(int(s.keyboard.Fd()), getTermios)
	check(s.t, err)
	return *modes
}

func (s *screen) awaitRaw() {
	s.eventually("raw mode", func() bool { return s.modes().Lflag&unix.ICANON == 0 })
}

func (s *screen) press(keys string) {
	_, err := s.keyboard.WriteString(keys)
	check(s.t, err)
}

func TestTerminalIsRestored(t *testing.T) {
	signal := func(sig os.Signal) func(*screen) {
		return func(s *screen) { check(s.t, s.Process.Signal(sig)) }
	}
	for _, test := range []struct {
		name, timeout string
		end           func(*screen)
		status        int
	}{
		{"Ctrl-] beyond the grants", "0", func(s *screen) { s.press(strings.Repeat("x", 10000) + "\x1d") }, 130},
		{"SIGTERM", "0", signal(syscall.SIGTERM), 143},
		{"SIGHUP", "0", signal(syscall.SIGHUP), 129},
		{"a time-out", "2s", func(*screen) {}, 124},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			s := onScreen(boot(t, "deaf", "-timeout", test.timeout, "-grace", "100ms"))
			s.awaitRaw()
			test.end(s)
			s.finish(test.status)
			if after := s.modes(); after != s.before {
				t.Errorf("the terminal's modes are %+v, and were %+v", after, s.before)
			}
		})
	}
}

func TestRawTerminalPassesEveryKeyAndKeepsNewlines(t *testing.T) {
	s := onScreen(boot(t, "cat"))
	s.awaitRaw()
	s.await(&s.stdout, "; Ctrl-] quits\r\n")
	s.press("a\x03\x04\x13\x1a\x1c\r\n")
	s.await(&s.stdout, "ready\r\na\x03\x04\x13\x1a\x1c\r\r\n")
	s.press("\x1d")
	s.finish(130)
}

func TestCtrlCDuringTheBootQuits(t *testing.T) {
	s := onScreen(boot(t, "selftests"))
	s.await(&s.stdout, "booting")
	s.press("\x03")
	s.finish(130)
}

func TestOnlyAnInteractiveShellLearnsTheTerminalsSize(t *testing.T) {
	for flags, want := range map[string]string{"": `"PWD=/" "COLUMNS=100" "LINES=30"]`, "-c x": `"PWD=/" "TERM=dumb"]`} {
		s := onScreen(boot(t, "describe", strings.Fields(flags)...))
		s.await(&s.stdout, want)
		s.finish(0)
	}
}
