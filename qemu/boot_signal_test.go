//go:build boot

package qemu_test

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lagom-os/lagom/image"
)

const signalsProgram = "./testdata/signals"

// A signalled is a command whose guest has said that it is ready for signals.
type signalled struct {
	*exec.Cmd
	t      *testing.T
	pipe   *os.File // that stdout reads
	stdout *bufio.Reader
	stderr strings.Builder
}

func startSignalled(t *testing.T, cmd *exec.Cmd) *signalled {
	// Under nohup lagom would inherit an ignored SIGHUP, and rightly leave it so. A handler is not inherited.
	handled := make(chan os.Signal, 1)
	signal.Notify(handled, syscall.SIGHUP)
	defer signal.Stop(handled)
	t.Helper()
	r, w, err := os.Pipe()
	check(t, err)
	t.Cleanup(func() { r.Close() })
	s := &signalled{Cmd: cmd, t: t, pipe: r, stdout: bufio.NewReader(r)}
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = w, &s.stderr, &syscall.SysProcAttr{Setpgid: true}
	check(t, cmd.Start())
	w.Close()
	s.wantLine("ready")
	return s
}

func (s *signalled) wantLine(want string) {
	s.t.Helper()
	if line, _ := s.stdout.ReadString('\n'); line != want+"\n" {
		s.Process.Kill()
		s.Wait()
		s.t.Fatalf("got %q, want %q; stderr:\n%s", line, want, &s.stderr)
	}
}

// wantEnd checks the status, and patterns of stderr.
func (s *signalled) wantEnd(status int, patterns ...string) {
	s.t.Helper()
	io.Copy(io.Discard, s.stdout)
	if s.Wait(); s.ProcessState.ExitCode() != status {
		s.t.Errorf("got %v, want status %d", s.ProcessState, status)
	}
	wantMatch(s.t, s.stderr.String(), patterns...)
	if s.t.Failed() {
		s.t.Logf("stderr:\n%s", lastPart(s.stderr.String()))
	}
}

func TestBootSignalsReachTheProgram(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		t.Run("its handlers run", func(t *testing.T) {
			s := startSignalled(t, lagomRun(t, arch, "-grace", bootTimeout.String(), signalsProgram, "graceful"))
			for _, signal := range []syscall.Signal{syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGQUIT, syscall.SIGHUP, syscall.SIGTERM} {
				check(t, s.Process.Signal(signal))
				s.wantLine("caught " + map[syscall.Signal]string{
					syscall.SIGUSR1: "user defined signal 1", syscall.SIGUSR2: "user defined signal 2",
					syscall.SIGQUIT: "quit", syscall.SIGHUP: "hangup", syscall.SIGTERM: "terminated",
				}[signal])
			}
			s.wantLine("shut down")
			s.wantEnd(3)
		})
		for _, test := range []struct {
			name, grace, act string
			signal           syscall.Signal
			status           int
			said             string
		}{
			{"it has no handler", bootTimeout.String(), "default", syscall.SIGTERM, 143, `^lagom: signals was ended by signal 15$`},
			{"it dumps its goroutines", "0", "default", syscall.SIGQUIT, 2, `^SIGQUIT: quit\n(?s:.*)^main\.main\(\)$`},
			{"it outlasts the grace period", "200ms", "stubborn", syscall.SIGHUP, 129, `^lagom: the program still ran 200ms after signal 1 `},
		} {
			t.Run(test.name, func(t *testing.T) {
				s := startSignalled(t, lagomRun(t, arch, "-grace", test.grace, signalsProgram, test.act))
				check(t, s.Process.Signal(test.signal))
				s.wantEnd(test.status, test.said)
			})
		}
	})
}

func TestBootTimeOutGetsTheGoroutineDump(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		s := startSignalled(t, lagomRun(t, arch, "-timeout", "4s", signalsProgram, "default"))
		s.wantEnd(124, `^SIGQUIT: quit\n(?s:.*)^main\.main\(\)\n(?s:.*)^lagom: timed out after 4s\nWhat the CPUs were doing:\n  cpu0: `)
	})
}

func TestBootTermReachesATestUnderLagomTest(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		// Without a package as its argument, go test lets the test write to its own stdout.
		cmd := commandIn(t, userModule+"/guest", nil, lagomPath, "test", "-arch", string(arch), "-accel", "tcg", "-vet=off",
			"-timeout", bootTimeout.String(), "-tags", "signalled", "-run", "TestAwaitsTermination")
		cmd.Env, cmd.WaitDelay = append(cmd.Env, "GOTMPDIR="+t.TempDir()), time.Second // the go command dies, and leaves its files
		s := startSignalled(t, cmd)
		check(t, s.Process.Signal(syscall.SIGTERM))
		s.wantLine("terminated signal received")
		s.wantLine("PASS")
		s.wantEnd(-1)
	})
}
