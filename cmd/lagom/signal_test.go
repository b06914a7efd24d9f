package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// listening starts a guest that prints the number of each signal, and ends with its input.
func listening(t *testing.T, flags ...string) (in *invocation, input *os.File) {
	in = boot(t, "cat", append([]string{"-c", "x"}, flags...)...)
	in.Stdin, input = pipe(t)
	in.start().await(&in.stderr, "ready")
	return in, input
}

func (in *invocation) signal(s syscall.Signal) {
	in.t.Helper()
	check(in.t, in.Process.Signal(s))
}

func TestSignalsEndARunThatHasNoProgramYet(t *testing.T) {
	for _, test := range []struct {
		name, guest, tags, after string
		signal                   syscall.Signal
	}{
		{"while building", "deaf", "slow", "building", syscall.SIGINT},
		{"while building", "deaf", "slow", "building", syscall.SIGTERM},
		{"in the firmware", "firmware", "", "firmware", syscall.SIGINT},
		{"in the self-tests", "selftests", "", "booting", syscall.SIGINT},
		{"in the self-tests", "selftests", "", "booting", syscall.SIGHUP},
		{"in the self-tests", "selftests", "", "booting", syscall.SIGQUIT},
	} {
		t.Run(test.signal.String()+" "+test.name, func(t *testing.T) {
			in := boot(t, test.guest, "-tags", test.tags, "-grace", "1h").start()
			in.await(&in.stdout, test.after)
			in.signal(syscall.SIGUSR1) // which does not
			in.signal(test.signal)
			in.finish(128 + int(test.signal))
		})
	}
}

func TestSignalsReachTheProgramByLinuxsNumbers(t *testing.T) {
	in, input := listening(t, "-grace", "1h")
	for s, number := range map[syscall.Signal]int{syscall.SIGHUP: 1, syscall.SIGQUIT: 3, syscall.SIGUSR1: 10, syscall.SIGUSR2: 12, syscall.SIGTERM: 15} {
		in.signal(s)
		in.await(&in.stdout, fmt.Sprintln("signal", number))
	}
	input.Close()
	in.finish(0)
}

func TestOnlyTermAndHangupStartTheGracePeriod(t *testing.T) {
	const grace = 200 * time.Millisecond
	for _, s := range []syscall.Signal{syscall.SIGTERM, syscall.SIGHUP} {
		t.Run(s.String(), func(t *testing.T) {
			t.Parallel()
			in, _ := listening(t, "-grace", grace.String())
			for _, harmless := range []syscall.Signal{syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2} {
				in.signal(harmless)
			}
			time.Sleep(2 * grace)
			sent := time.Now()
			in.signal(s)
			in.finish(128 + int(s))
			if took := time.Since(sent); took < grace || !strings.Contains(in.stderr.String(), "lagom: the program still ran 200ms after signal") {
				t.Errorf("lagom ended after %v, and said %q", took, &in.stderr)
			}
		})
	}
}

func TestTraceOfAProgramThatHasEndedOutlastsTheGracePeriod(t *testing.T) {
	t.Parallel()
	in := boot(t, "slowtrace", "-c", "x", "-grace", "2s", "-trace", filepath.Join(t.TempDir(), "run.trace")).start()
	in.await(&in.stdout, "ready")
	in.signal(syscall.SIGTERM)
	in.finish(5)
}

func TestTimeOutSendsQuitAndEndsAProgramThatIgnoresIt(t *testing.T) {
	t.Parallel()
	in, _ := listening(t, "-timeout", "2s")
	in.finish(statusTimeout)
	in.await(&in.stdout, "signal 3\n")
}

func TestRunUnderNohupOutlivesAHangup(t *testing.T) {
	nohup, err := exec.LookPath("nohup")
	check(t, err)
	in := boot(t, "cat", "-c", "x", "-grace", "0")
	in.Path, in.Args = nohup, append([]string{nohup}, in.Args...)
	var input *os.File
	in.Stdin, input = pipe(t)
	in.start().await(&in.stderr, "ready")
	in.signal(syscall.SIGHUP)
	in.signal(syscall.SIGUSR1)
	in.await(&in.stdout, "signal 10\n")
	input.Close()
	in.finish(0)
}

func TestInterruptsReachTheProgramUntilTheUserInsists(t *testing.T) {
	t.Parallel()
	in, _ := listening(t)
	in.signal(syscall.SIGINT)
	in.await(&in.stdout, "signal 2\n")
	time.Sleep(2100 * time.Millisecond)
	in.signal(syscall.SIGINT)
	in.await(&in.stdout, "signal 2\nsignal 2\n")
	in.signal(syscall.SIGINT)
	in.finish(130)
}
