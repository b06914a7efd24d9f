//go:build boot

package qemu_test

import (
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	vmtest "github.com/hugelgupf/vmtest/qemu"

	"github.com/lagom-os/lagom/image"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/qemu"
)

func TestBootShellRefusesBadInput(t *testing.T) {
	const (
		noTask = `no task has the id "9999"; the ids in use are 1-\d`
		noCPU  = `CPU 2 is out of range; the range is 0 to 1`
		noNice = `nice 99 is out of range; the range is -20 to 19`
	)
	mistakes := []struct{ command, want string }{
		{"shed", `unknown command "shed"; did you mean "sched"\?`},
		{"sched qeue", `did you mean "queue"\?`},
		{"sched nice 9999 1", noTask},
		{"sched slice 9999 500", noTask},
		{"kill $! 9999", noTask},
		{"sched queue 2", noCPU},
		{"spin -cpu 2", noCPU},
		{"spin -nice 99", noNice},
		{"sched nice $! 99", noNice},
		{"sched slice $! 0", `slice 0us is out of range; the range is 100us to 100ms`},
	}
	// One boot serves for all: a mistake that succeeds ends it with status 0.
	commands := "spin -cpu 1 -nice 3\n"
	for _, mistake := range mistakes {
		commands += mistake.command + " && poweroff 0\n"
	}
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		o := script(t, arch, commands+"ps -json 10").exits(2)
		lines := slices.Collect(strings.Lines(o.stderr))
		if len(lines) != len(mistakes) {
			t.Fatalf("%d lines for %d mistakes", len(lines), len(mistakes))
		}
		for i, mistake := range mistakes {
			wantMatch(t, lines[i], mistake.want)
		}
		if got := spinners(t, o, 1)[0]; got.Nice != 3 || got.Slice != 3000 || got.CPU != 1 {
			t.Errorf("the spinner has become %+v", got)
		}
	})
}

func TestBootRefusesBadSettings(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		for _, test := range []struct {
			flag, value string
			status      int
			want        string
		}{
			{"-append", "quiet", abi.FatalStatus, `boot line: cannot use quiet; the words are .*selftest=`},
			{"-append", "drill=panic", abi.FatalStatus, `boot line: cannot use drill=panic;`},
			{"-append", "selftest=TestLuck", abi.FatalStatus, `boot line: there is no self-test testluck; there are Test`},
			{"-mem", "8M", 2, `lagom: 8M is too little memory: Lagom needs at least \d+M`},
		} {
			t.Run(test.value, func(t *testing.T) {
				o := script(t, arch, "help", test.flag, test.value).exits(test.status)
				wantMatch(t, o.stderr, `\A`+test.want+`.*\n\z`)
				if o.stdout != "" {
					t.Error("the shell ran")
				}
			})
		}
	})
}

func TestBootNamesAMissingQEMU(t *testing.T) {
	eachArch(t, func(t *testing.T, arch image.Arch) {
		cmd := lagomRun(t, arch)
		cmd.Env = append(os.Environ(), "PATH="+t.TempDir())
		wantMatch(t, finish(t, cmd).exits(1).stderr, `^lagom: QEMU is missing: qemu-system-\w+ .*apt install qemu-system-`)
	})
}

// Machine.Check would refuse so little, so this starts QEMU itself.
func TestBootKernelRefusesTooLittleMemory(t *testing.T) {
	eachArch(t, func(t *testing.T, arch image.Arch) {
		m := shellMachine(t, arch)
		m.Memory = 20 * qemu.MiB
		var fatal strings.Builder
		decoder := &qemu.Decoder{Fatal: &fatal}
		check(t, startVM(t, arch, m.Command(), vmtest.WithSerialOutput(unclosed{decoder})).Wait())
		wantMatch(t, fatal.String(), `^too little memory: \d+ MiB is free beside the image, and Lagom needs \d+ MiB$`)
		if status, ok := decoder.Exit(); !ok || status != abi.FatalStatus {
			t.Errorf("the exit frame is %d, %v; want %d", status, ok, abi.FatalStatus)
		}
	})
}

// unclosed gives a writer the Close that vmtest asks for.
type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }
