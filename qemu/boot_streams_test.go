//go:build boot

package qemu_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lagom-os/lagom/image"
	"github.com/lagom-os/lagom/internal/abi"
)

const streams = "./testdata/streams"

// A slowReader takes a machine's output, and pauses after each piece.
type slowReader struct {
	got   []byte
	pause time.Duration
}

func (r *slowReader) Write(p []byte) (int, error) {
	time.Sleep(r.pause)
	r.got = append(r.got, p...)
	return len(p), nil
}

// readSlowly returns both of cmd's outputs, which share one pipe, and its status.
func readSlowly(t *testing.T, cmd *exec.Cmd, pause time.Duration) (output []byte, status int) {
	t.Helper()
	r := &slowReader{pause: pause}
	cmd.Stdout, cmd.Stderr = r, r
	check(t, cmd.Start())
	cmd.Wait()
	return r.got, cmd.ProcessState.ExitCode()
}

// withoutBanner leaves out what lagom itself says before the machine starts.
func withoutBanner(output []byte) []byte {
	for bytes.HasPrefix(output, []byte("lagom: ")) {
		_, output, _ = bytes.Cut(output, []byte("\n"))
	}
	return output
}

func wantSameBytes(t *testing.T, got, want []byte) {
	t.Helper()
	same := 0
	for same < min(len(got), len(want)) && got[same] == want[same] {
		same++
	}
	if same < max(len(got), len(want)) {
		t.Errorf("got %d bytes, want %d; from byte %d on they are %.200q, want %.200q", len(got), len(want), same, got[same:], want[same:])
	}
}

// The UART would need minutes for so much. The reader is slower than the machine, so both directions need their interrupts.
func TestBootStreamsCopyEveryByte(t *testing.T) {
	input := make([]byte, 4<<20)
	rand.NewChaCha8([32]byte{}).Read(input)
	copy(input[1000:], bytes.Repeat([]byte{abi.Escape}, 100_000))
	boards := map[image.Arch][]string{image.AMD64: {"q35", "microvm", "pc"}, image.ARM64: {"gic-version=3", "gic-version=2,highmem=off"}}
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		for _, board := range boards[arch] {
			t.Run(board, func(t *testing.T) {
				cmd := lagomRun(t, arch, "-mem", "64M", "-qemu", "-M "+board, streams, "cat")
				cmd.Stdin = bytes.NewReader(input)
				output, status := readSlowly(t, cmd, 8*time.Millisecond)
				wantSameBytes(t, withoutBanner(output), input)
				if status != 0 {
					t.Errorf("the status is %d", status)
				}
			})
		}
	})
}

func TestBootStreamsKeepTheirOrderUpToTheExit(t *testing.T) {
	var want []byte
	for i := range 20_000 {
		want = fmt.Appendln(want, i)
	}
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		output, status := readSlowly(t, lagomRun(t, arch, streams, "alternate"), 100*time.Millisecond)
		wantSameBytes(t, withoutBanner(output), want)
		if status != 7 {
			t.Errorf("the status is %d, want 7", status)
		}
	})
}

func TestBootPanicFollowsTheOutputThatWasWaiting(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		cmd := lagomRun(t, arch, "-tags", "drills", "-append", "selftest=off drill=backlog", "-c", "poweroff")
		output, status := readSlowly(t, cmd, 200*time.Millisecond)
		flood, rest, _ := bytes.Cut(withoutBanner(output), []byte("lines: "))
		var lines int
		if _, err := fmt.Sscanf(string(rest), "%d\nkernel panic: this is a drill\n", &lines); err != nil || status != abi.FatalStatus {
			t.Fatalf("status %d, %v; the output ends with %q", status, err, output[max(len(output)-1000, 0):])
		}
		var want []byte
		for i := range lines {
			want = fmt.Appendln(want, i, strings.Repeat(".", 200))
		}
		wantSameBytes(t, flood, want)
		wantMatch(t, string(rest), `^every CPU has stopped\n\z`)
	})
}

// startStreams returns the streams program, and the lines of its output.
func startStreams(t *testing.T, arch image.Arch, mode string) (cmd *exec.Cmd, input io.Writer, output *bufio.Scanner) {
	t.Helper()
	cmd = lagomRun(t, arch, streams, mode)
	input, err := cmd.StdinPipe()
	check(t, err)
	stdout, err := cmd.StdoutPipe()
	check(t, err)
	cmd.Stderr = t.Output()
	check(t, cmd.Start())
	t.Cleanup(func() { cmd.Wait() }) // the test's context has killed lagom by then
	return cmd, input, bufio.NewScanner(stdout)
}

func TestBootSignalOvertakesUnreadInput(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		cmd, input, output := startStreams(t, arch, "deaf")
		go input.Write(make([]byte, 4<<20)) // far more than all the buffers on the way hold
		if output.Scan(); output.Text() != "ready" {
			t.Fatalf("the program said %q", output.Text())
		}
		time.Sleep(200 * time.Millisecond) // for them to fill
		check(t, cmd.Process.Signal(syscall.SIGUSR1))
		if output.Scan(); output.Text() != syscall.SIGUSR1.String() {
			t.Errorf("the program said %q", output.Text())
		}
		check(t, cmd.Wait())
	})
}

func TestBootStdinIsADeviceIfTheHostsIs(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		null, err := os.Open(os.DevNull)
		check(t, err)
		defer null.Close()
		for want, stdin := range map[string]io.Reader{"Dcrw-rw-rw-": null, "prw-------": strings.NewReader("")} {
			cmd := lagomRun(t, arch, streams, "mode")
			cmd.Stdin = stdin
			wantMatch(t, finish(t, cmd).succeeds().stdout, `\A`+want+`\n\z`)
		}
	})
}

// The machine reads its clock between the host's question and its answer. So each
// trip bounds the difference from both sides, and the shortest ones decide.
func TestBootDateIsTheHosts(t *testing.T) {
	const tolerance = 10 * time.Millisecond
	eachArch(t, func(t *testing.T, arch image.Arch) {
		_, input, output := startStreams(t, arch, "date")
		least, most := -time.Hour, time.Hour
		for range 200 {
			asked := time.Now()
			_, err := io.WriteString(input, "\n")
			check(t, err)
			output.Scan()
			answered := time.Now()
			var nanoseconds int64
			_, err = fmt.Sscan(output.Text(), &nanoseconds)
			check(t, err)
			date := time.Unix(0, nanoseconds)
			least, most = max(least, date.Sub(answered)), min(most, date.Sub(asked))
		}
		t.Logf("the machine's clock is ahead by between %v and %v", least, most)
		if max(least.Abs(), most.Abs()) > tolerance {
			t.Errorf("want it within %v", tolerance)
		}
	})
}

func TestBootMemoryFilesDateFromTheBoot(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		o := piped(t, arch, "", "-c", "ls -ld /tmp /dev/shm").succeeds()
		wantMatch(t, o.stdout, `\A(.* 2\d{3}-\d\d-\d\d .*\n){2}\z`)
	})
}

func TestLongStreamsAreFast(t *testing.T) {
	eachArch(t, func(t *testing.T, arch image.Arch) {
		if got := benchFigures(t, arch, "^stream/")("stream/copy"); got < 5 {
			t.Errorf("stream/copy is %.1f MB/s, want 5 or more", got)
		}
	})
}
