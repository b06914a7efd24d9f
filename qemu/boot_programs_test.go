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
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"github.com/lagom-os/lagom/image"
)

const (
	programs = "./testdata/programs/"
	subject  = programs + "subject"
)

// bootSteadily is boot on one CPU whose clock counts instructions, so that time
// which the host takes away is not charged to the program.
func bootSteadily(t *testing.T, arch image.Arch, args ...string) outcome {
	t.Helper()
	return boot(t, arch, slices.Concat([]string{"-cpus", "1"}, countedTime, args)...)
}

// passTests runs a package's tests in the guest.
func passTests(t *testing.T, arch image.Arch, args ...string) {
	t.Helper()
	passTestsWithin(t, bootTimeout, arch, args...)
}

// passTestsWithin returns what the tests printed.
func passTestsWithin(t *testing.T, timeout time.Duration, arch image.Arch, args ...string) string {
	t.Helper()
	flags := []string{"test", "-arch", string(arch), "-accel", "tcg"}
	goFlags := []string{"-count=1", "-v", "-timeout", timeout.String()}
	o := finish(t, exec.CommandContext(t.Context(), lagomPath, slices.Concat(flags, args, goFlags)...)).succeeds()
	wantMatch(t, o.stdout, `^--- PASS: Test`)
	return o.stdout
}

func TestBootLinuxCallsBehaveAsOnLinux(t *testing.T) {
	eachArch(t, func(t *testing.T, arch image.Arch) { passTests(t, arch, programs+"linux") })
	t.Run("AVX", func(t *testing.T) {
		passTests(t, image.AMD64, "-qemu", "-cpu max", programs+"linux", "-run", "TestVectors", "-avx")
	})
}

func TestBootWildArgumentsHarmNothing(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) { passTests(t, arch, programs+"wild") })
}

func TestBootPackageSchedPassesItsTests(t *testing.T) {
	eachArch(t, func(t *testing.T, arch image.Arch) { passTests(t, arch, "../sched") })
}

// bootWithInput is boot with a standard input.
func bootWithInput(t *testing.T, arch image.Arch, input string, args ...string) outcome {
	t.Helper()
	cmd := lagomRun(t, arch, args...)
	cmd.Stdin = strings.NewReader(input)
	return finish(t, cmd)
}

// wantHostTime checks a time that the guest read during a run that has just
// ended. Its clock starts from one that counts whole seconds.
func (o outcome) wantHostTime(got time.Time) {
	o.t.Helper()
	if behind := time.Since(got); behind < -time.Second || behind > o.elapsed+2*time.Second {
		o.t.Errorf("the guest's clock read %v, which was %v ago", got, behind)
	}
}

func TestBootProgramGetsItsArgumentsInputTimeAndEntropy(t *testing.T) {
	type description struct {
		Args, Env     []string
		Input, Random string
		Time          time.Time
	}
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		randoms := map[string]bool{}
		for _, want := range []description{
			{},
			{
				Args:  []string{"", "two words", "-v", "$HOME", "å\n", strings.Repeat("long", 5000)},
				Env:   []string{"EMPTY=", "PAIR=a=b c"},
				Input: "\x00\x03\x04\x1a\x1d\r\nno newline",
			},
		} {
			var flags []string
			for _, pair := range want.Env {
				flags = append(flags, "-env", pair)
			}
			o := bootWithInput(t, arch, want.Input, slices.Concat(flags, []string{subject, "describe"}, want.Args)...).exits(42)
			got := rows[description](t, o.stdout, "Args")[0]
			env := slices.DeleteFunc(got.Env, func(pair string) bool { return strings.HasPrefix(pair, "PWD=") })
			want.Env = append([]string{"PATH=/bin", "HOME=/run/home", "USER=root"}, want.Env...)
			if !slices.Equal(got.Args, want.Args) || !slices.Equal(env, want.Env) || got.Input != want.Input || o.stderr != "" {
				t.Errorf("want %q, and nothing on stderr", want)
			}
			o.wantHostTime(got.Time)
			randoms[got.Random] = true
		}
		if len(randoms) != 2 {
			t.Errorf("two boots gave the same random text: %v", randoms)
		}
	})
}

func TestBootWithoutEntropyFailsCryptoRand(t *testing.T) {
	without := map[image.Arch]string{image.AMD64: "-cpu qemu64", image.ARM64: "-M dtb-randomness=off"}
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		o := boot(t, arch, "-v", "-qemu", without[arch], subject, "describe").exits(2)
		wantMatch(t, o.stderr, `crypto/rand: failed to read random data`, `no source of entropy`)
	})
}

// startSubject starts the subject with the given input, and returns its output.
func startSubject(t *testing.T, arch image.Arch, act string, input io.Reader, flags ...string) (*exec.Cmd, *bufio.Reader, *strings.Builder) {
	cmd, stderr := lagomRun(t, arch, append(flags, subject, act)...), new(strings.Builder)
	cmd.Stdin, cmd.Stderr = input, stderr
	stdout, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	return cmd, bufio.NewReader(stdout), stderr
}

func TestBootInterruptReachesTheProgram(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		for _, test := range []struct {
			act, output string
			status      int
		}{
			{"catch", "caught interrupt\n", 3},
			{"idle", "", 130},
		} {
			cmd, stdout, stderr := startSubject(t, arch, test.act, nil)
			if line, _ := stdout.ReadString('\n'); line == "ready\n" {
				check(t, cmd.Process.Signal(os.Interrupt))
			}
			output, _ := io.ReadAll(stdout)
			if cmd.Wait(); cmd.ProcessState.ExitCode() != test.status || string(output) != test.output {
				t.Errorf("%s: got %q and %v, want %q and status %d\n%s", test.act, output, cmd.ProcessState, test.output, test.status, stderr)
			}
		}
	})
}

// A meteredReader gives out small pieces, and counts them.
type meteredReader struct {
	source io.Reader
	taken  atomic.Int64
}

func (r *meteredReader) Read(p []byte) (int, error) {
	n, err := r.source.Read(p[:min(len(p), 1024)])
	r.taken.Add(int64(n))
	return n, err
}

func TestLongStreamsLoseNothingToAStalledReader(t *testing.T) {
	const size = 2 << 20
	sent := make([]byte, size)
	rand.NewChaCha8([32]byte{}).Read(sent)
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		input := &meteredReader{source: bytes.NewReader(sent)}
		// QEMU's serial port moves a byte at a time, so this outlasts bootTimeout.
		cmd, stdout, stderr := startSubject(t, arch, "copy", input, "-timeout", "4m")
		var got bytes.Buffer
		io.CopyN(&got, stdout, 1)
		// Once every buffer on the way is full, the input stands still.
		for before := int64(-1); input.taken.Load() != before; time.Sleep(time.Second) {
			before = input.taken.Load()
		}
		if input.taken.Load() == int64(len(sent)) {
			t.Error("the stall did not hold up the input")
		}
		io.Copy(&got, stdout)
		if err := cmd.Wait(); err != nil || !bytes.Equal(got.Bytes(), sent) {
			t.Errorf("got %d bytes and %v, want the %d that were sent", got.Len(), err, len(sent))
		}
		for n, line := range strings.Split(strings.TrimSuffix(stderr.String(), "\n"), "\n") {
			if line != strconv.Itoa(n) {
				t.Fatalf("line %d of stderr is %q", n, line)
			}
		}
	})
}

func TestBootLogNamesEachLackOnce(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		o := boot(t, arch, "-v", subject, "lack").succeeds()
		const errors = "chroot: function not implemented\n"
		if o.stdout != errors+errors {
			t.Errorf("want stdout to hold, twice:\n%s", errors)
		}
		for _, text := range []string{"(chroot) is not supported", "is not supported"} {
			if n := strings.Count(o.stderr, text); n != 1 {
				t.Errorf("the log says %q %d times, want once", text, n)
			}
		}
	})
}

func TestBootProfileChargesTheFunctionsThatRan(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		p, err := profile.Parse(strings.NewReader(bootSteadily(t, arch, subject, "profile").succeeds().stdout))
		check(t, err)
		milliseconds := map[string]float64{}
		for _, sample := range p.Sample {
			milliseconds[sample.Location[0].Line[0].Function.Name] += float64(sample.Value[1]) / 1e6
		}
		wantNear(t, "the time in hot", milliseconds["main.hot"], 600, 50)
		wantNear(t, "the time in warm", milliseconds["main.warm"], 200, 30)
	})
}

func TestBootRunsTheExamples(t *testing.T) {
	const examples, tree = "../examples/", programs + "linux/testdata/tree"
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		wantMatch(t, boot(t, arch, examples+"hello").succeeds().stdout, `\AHello from Go on `+string(arch)+`\. CPUs: 2\n\z`)

		wantMatch(t, bootWithInput(t, arch, "one two\nthree\n", examples+"wordcount").succeeds().stdout, `\A +2 +3 +14 -\n\z`)
		wantMatch(t, boot(t, arch, "-add", tree, examples+"wordcount", tree).succeeds().stdout,
			`\A +1 +1 +6 \S+/tree/a.txt\n +0 +1 +10 \S+/inner/digits\n +0 +0 +0 \S+/inner/empty\n +1 +1 +6 \S+/inner.d/b.txt\n\z`)

		shares := strings.Split(bootSteadily(t, arch, examples+"shares").succeeds().stdout, "\n")
		for i, weight := range []float64{1024, 335, 110} {
			var nice int
			var onCPU, waiting string
			var share float64
			_, err := fmt.Sscanf(shares[i+1], "%d %s %s %f%%", &nice, &onCPU, &waiting, &share)
			check(t, err)
			wantNear(t, fmt.Sprint("the share of nice ", nice), share, 100*weight/(1024+335+110), 1.5)
		}

		const figures = `( +[0-9.]+[µm]?s){3}$`
		wantMatch(t, boot(t, arch, examples+"latency", "-n", "40").succeeds().stdout,
			`^time.Sleep, alone`+figures, `^SleepUntil, alone`+figures, `^beside spinners`+figures, `^beside spinners, short slice`+figures)
	})
}

func TestBootGOMAXPROCSFollowsTheQuota(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		const commands = "subject procs; group create g -quota 200ms; group run g subject procs; subject procs"
		wantMatch(t, script(t, arch, commands, "-cpus", "4", "-add", subject).succeeds().stdout, `(?s)^GOMAXPROCS 4$.*^GOMAXPROCS 2\nGOMAXPROCS 4$`)
	})
}
