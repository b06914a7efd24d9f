package main

import (
	"bytes"
	"encoding/json"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestStreamsAndStatus(t *testing.T) {
	const banner, log = "lagom: amd64, 2 CPUs, 512M, under TCG\n", "firmware\nbooting\n"
	const tail = "\nThe kernel's log ends:\n  firmware\n  booting\n"
	const cpus = "\nWhat the CPUs were doing:\n  unknown: open /cache/a kernel.elf: no such file or directory"
	for _, test := range []struct {
		name, guest, flags string
		status             int
		stdout, stderr     string
	}{
		{"the log is on stdout", "exit=0", "", 0, log + "out\xfe\n", banner + "err\n"},
		{"-c hides the log", "exit=3", "-c x", 3, "out\xfe\n", "err\n"},
		{"a status that is the escape byte", "exit=254", "-c x", 254, "out\xfe\n", "err\n"},
		{"-v shows the log", "panic", "-c x -v", 125, "", banner + log + "panic: oops\n"},
		{"a panic is never hidden", "panic", "-c x", 125, "", "panic: oops\n"},
		{"a machine that stays on", "stayon", "-c x", 7, "", ""},
		{"a time-out", "selftests", "-c x -timeout 2s", 124, "", "lagom: timed out after 2s" + cpus + tail},
		{"no exit frame", "reset", "-c x", 1, "", "lagom: the machine stopped without an exit status: it was reset or turned off" + tail},
		{"QEMU fails", "refuse", "-c x", 1, "", "lagom: QEMU failed: exit status 1\nQEMU said:\n  qemu: could not load the kernel\n"},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			in := boot(t, test.guest, strings.Fields(test.flags)...).start()
			in.finish(test.status)
			if in.stdout.String() != test.stdout || in.stderr.String() != test.stderr {
				t.Errorf("got %q and %q\nwant %q and %q", &in.stdout, &in.stderr, test.stdout, test.stderr)
			}
		})
	}
}

func TestBadInputIsRefusedBeforeQEMUStarts(t *testing.T) {
	for _, test := range []struct {
		args   string
		status int
		want   string
	}{
		{"", 2, "lagom run"},
		{"walk", 2, `unknown command "walk"`},
		{"help walk", 2, `unknown command "walk"`},
		{"run -fast", 2, "-fast"},
		{"run -c ps extra", 2, "pack it with -add"},
		{"run -arch mips", 2, "amd64 and arm64"},
		{"run -accel xen", 2, "auto, tcg, kvm or hvf"},
		{"run -timeout 5", 2, "such as 30s"},
		{"run -mem lots", 2, "such as 512M"},
		{"run -qemu '-s", 2, "quote"},
		{"run -publish http", 2, `"http" is not a port from 1 to 65535`},
		{"run -net bridge", 2, "want user or tap:NAME"},
		{"run -net tap:lagom-missing", 1, `no network device "lagom-missing"`},
		{"run -net tap:x -publish 80", 2, "no ports to publish"},
		{"run -publish 80 -append ip=dhcp", 2, "-append cannot have ip="},
		{"run -n -publish 53/udp", 2, "drops the answers"},
		{"test . -publish 0", 2, "from 1 to 65535"},
		{"run -env =x", 2, "NAME=VALUE"},
		{"run -ldflags -s", 2, "-ldflags is for Go packages"},
		{"version x", 2, "usage: lagom version"},
		{"test . -arch", 2, "flag needs an argument: -arch"},
		{"test -race .", 2, "-race needs cgo"},
		{"test . -fuzz=F", 2, "-fuzz keeps its corpus in the host's folders"},
		{"test -exec x", 2, "go test -exec 'lagom run FLAGS'"},
		{"test -add ./missing", 1, "-add ./missing: no such file"},
		{"test -cpus 0", 2, "1 to 64"},
		{"run -cpus 0", 2, "1 to 64"},
		{"run -cpus 65", 2, "1 to 64"},
		{"run -mem 31M", 2, "at least 32M"},
		{"test -mem 0", 2, "at least 32M"},
		{"run -mem 48M -tags large", 1, "this image needs at least 61M; raise -mem"},
		{"run -accel kvm -qemu -icount", 1, "cannot use KVM"},
		{"run -tags broken", 1, "syntax error"},
	} {
		invoke(t, strings.Fields(test.args)...).refuses(test.status, test.want)
	}
}

func TestMissingQEMUNamesThePackages(t *testing.T) {
	in := invoke(t, "run", "-arch", "arm64")
	check(t, os.Remove(filepath.Join(in.bin, "qemu-system-aarch64")))
	in.start().finish(1)
	in.await(&in.stderr, `"apt install qemu-system-arm" or "brew install qemu"`)
}

func TestHelp(t *testing.T) {
	for args, want := range map[string]string{"help": "lagom run [flags]", "help run": "-timeout duration", "run -h": "-mem size", "test -v -h": "-add path"} {
		in := invoke(t, strings.Fields(args)...).start()
		in.finish(0)
		in.await(&in.stdout, want)
	}
}

func TestFlagsReachTheImageAndQEMU(t *testing.T) {
	in := boot(t, "selftest=off  sleep=carry", "-arch", "aarch64", "-cpus", "4", "-mem", "1GiB", "-tags", "a,b",
		"-qemu", "-name 'a b'", "-qemu", "-icount 0", "-c", "ps; sched").start()
	in.finish(0)
	if want := `arm64 ["a" "b"] /bin/shell in / ["shell" "-c" "ps; sched"] ["PATH=/bin" "HOME=/run/home" "USER=root" "PWD=/" "TERM=dumb"] on 1` + "\n"; in.stdout.String() != want {
		t.Errorf("the image is %s, want %s", &in.stdout, want)
	}
	var args []string
	check(t, json.Unmarshal([]byte(in.stderr.String()), &args))
	for flag, want := range map[string]string{
		"-smp": "4", "-m": "1G", "-name": "a b", "-accel": "tcg,thread=single", "-append": "console=framed stdin=device selftest=off sleep=carry",
	} {
		if got := args[slices.Index(args, flag)+1]; got != want {
			t.Errorf("%s is %q, want %q", flag, got, want)
		}
	}
}

func TestPrintedCommandWorks(t *testing.T) {
	in := boot(t, "describe", "-n", "-qemu", `-name "it's \$5"`)
	check(t, in.Run())
	printed := exec.Command("/bin/sh", "-c", in.stdout.String())
	printed.Env = in.Env
	if got, err := printed.Output(); err != nil || !bytes.Contains(got, []byte(`["shell"] ["PATH=/bin" "HOME=/run/home" "USER=root" "PWD=/" "TERM=dumb"]`)) || !bytes.Contains(got, []byte(`"it's $5"`)) {
		t.Errorf("%s gave %q, %v", &in.stdout, got, err)
	}
}

func TestGDBIsToldTheStubsAddress(t *testing.T) {
	in := boot(t, "describe", "-gdb", "-c", "x").start()
	in.finish(0)
	address := regexp.MustCompile(`-ex 'target remote (127\.0\.0\.1:\d+)' '/cache/a kernel.elf'`).FindStringSubmatch(in.stderr.String())
	if address == nil || !strings.Contains(in.stderr.String(), `"-S","-gdb","tcp:`+address[1]+`"`) {
		t.Errorf("got %s", &in.stderr)
	}
}

// randomFile returns a file of random bytes, whose offset shows how much lagom has read.
func randomFile(t *testing.T, size int) (*os.File, []byte) {
	data := make([]byte, size)
	rand.NewChaCha8([32]byte{}).Read(data)
	path := filepath.Join(t.TempDir(), "input")
	check(t, os.WriteFile(path, data, 0o644))
	file, err := os.Open(path)
	check(t, err)
	t.Cleanup(func() { file.Close() })
	return file, data
}

func TestStalledReaderSlowsInputAndLosesNothing(t *testing.T) {
	file, data := randomFile(t, 2<<20)
	in := boot(t, "cat", "-c", "x")
	in.Stdin = file
	stdout := in.pipeStdout()
	in.await(&in.stderr, "ready\n.")
	time.Sleep(500 * time.Millisecond)
	if read, _ := file.Seek(0, io.SeekCurrent); read > 1<<20 {
		t.Errorf("lagom read %d bytes while its output was stalled", read)
	}
	if got, err := io.ReadAll(stdout); !bytes.Equal(got, data) {
		t.Errorf("got %d bytes that differ from the %d sent, %v", len(got), len(data), err)
	}
	in.finish(0)
}

func TestStdinIsNotReadWithoutAGrant(t *testing.T) {
	file, _ := randomFile(t, 100)
	in := boot(t, "exit=0")
	in.Stdin = file
	in.start().finish(0)
	if read, _ := file.Seek(0, io.SeekCurrent); read != 0 {
		t.Errorf("lagom read %d bytes", read)
	}
}

func TestTimeoutEndsARunWhoseReaderHasStalled(t *testing.T) {
	in := boot(t, "flood", "-timeout", "1s")
	in.pipeStdout()
	in.finish(124)
}

func TestClosedStdoutEndsTheRun(t *testing.T) {
	in := boot(t, "flood", "-c", "x")
	in.pipeStdout().Close()
	in.finish(141)
}

func TestKillingLagomKillsQEMU(t *testing.T) {
	in := boot(t, "deaf").start()
	in.await(&in.stdout, "ready")
	if in.qemuIsGone() {
		t.Fatal("QEMU is not running")
	}
	check(t, in.Process.Kill())
	in.eventually("QEMU to die", in.qemuIsGone)
	in.finish(-1)
}

func TestMachineOutlastsItsTestsTimeOut(t *testing.T) {
	for args, want := range map[string]time.Duration{
		"-test.v -test.timeout=10m0s":       10*time.Minute + 30*time.Second,
		"-test.timeout=1h -test.timeout=1s": 31 * time.Second,
		"-test.timeout=1s -test.bench=.":    0,
		"-test.timeout=0s":                  0,
		"-test.v":                           0,
	} {
		if got := testTimeout(strings.Fields(args)); got != want {
			t.Errorf("%s gives the machine %v, want %v", args, got, want)
		}
	}
}
