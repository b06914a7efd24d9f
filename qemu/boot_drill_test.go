//go:build boot

package qemu_test

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/lagom-os/lagom/image"
	"github.com/lagom-os/lagom/internal/abi"
)

// drill boots a kernel that runs one of boot/drills.go, and then the shell if it can.
func drill(t *testing.T, arch image.Arch, name string, flags ...string) outcome {
	t.Helper()
	return script(t, arch, "poweroff", append([]string{"-tags", "drills", "-append", "drill=" + name}, flags...)...)
}

func TestBootPanicShowsCauseAndBacktrace(t *testing.T) {
	const first = "main.bootFirst  boot/main.go"
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		for _, test := range []struct {
			drill, cause string
			cpu          int
			function     string
			line         string // some of the source line that the backtrace must give
			caller       string
		}{
			{"panic", "this is a drill", 0, "drillPanic", "panic(", first},
			{"index", "index or slice bounds out of range", 0, "drillIndex", "drillEmpty[0]", first},
			{"nil", "page fault at 0x0", 0, "drillNil", "*drillNowhere", first},
			{"divide", "integer divide by zero", 0, "drillDivide", "1 / drillZero", first},
			{"overflow", "kernel stack overflow", 0, "drillOverflow", "func drillOverflow", "main.drillOverflow  boot/drills.go"},
			{"readonly", "page fault at 0xffffff[0-9a-f]{10}", 0, "drillReadOnly", "arch.At(code)) = 0", first},
			{"remote", "this is a drill", 3, "drillPanic", "panic(", "main.bootOther  boot/main.go"},
		} {
			t.Run(test.drill, func(t *testing.T) {
				o := drill(t, arch, test.drill, "-cpus", "4").exits(abi.FatalStatus)
				wantMatch(t, o.stderr,
					fmt.Sprintf(`\Akernel panic: %s\non cpu%d, in task \d+ \(idle/%[2]d\):\n    main\.%s  boot/drills\.go:%d$`,
						test.cause, test.cpu, test.function, drillLine(t, test.function, test.line)),
					`^    .*\n    `+test.caller+`:\d+$`,
					`^every CPU has stopped\n\z`)
			})
		}
	})
}

// drillLine returns the number of the first line that holds text, from a drill's declaration on.
func drillLine(t *testing.T, function, text string) int {
	t.Helper()
	source, err := os.ReadFile("../boot/drills.go")
	check(t, err)
	within := false
	for i, line := range strings.Split(string(source), "\n") {
		if within = within || strings.HasPrefix(line, "func "+function); within && strings.Contains(line, text) {
			return 1 + i
		}
	}
	t.Fatalf("%s has no line with %q", function, text)
	return 0
}

func TestBootHangTimesOut(t *testing.T) {
	const statusTimeout = 124
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		o := drill(t, arch, "hang", "-timeout", "2s").exits(statusTimeout)
		wantMatch(t, o.stderr, `^lagom: timed out after 2s`, `drill: hang$`)
	})
}

func TestBootInterruptsLeaveNoTrace(t *testing.T) {
	const least = 10_000
	passed := regexp.MustCompile(`stress: PASS: (\d+) interrupts in (\d+) rounds`)
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		o := drill(t, arch, "stress", "-v", "-cpus", "1", "-qemu", "-icount shift=0,sleep=off").succeeds()
		report := passed.FindStringSubmatch(o.stderr)
		if report == nil {
			t.Fatal("the drill did not pass")
		}
		t.Log(report[0])
		for _, figure := range report[1:] {
			if n, _ := strconv.Atoi(figure); n < least {
				t.Errorf("want at least %d of each", least)
			}
		}
	})
}

// passesDrill runs one of boot/drills_interrupts.go, with no watchdog to cover for a lost interrupt.
func passesDrill(t *testing.T, arch image.Arch, name string, flags ...string) {
	t.Helper()
	flags = append(flags, "-tags", "drills", "-append", "selftest=off watchdog=off drill="+name, "-c", "dmesg")
	wantMatch(t, boot(t, arch, flags...).succeeds().stdout, `^`+name+`: PASS$`)
}

func TestBootLineIsMaskedAndEndedInOrder(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		passesDrill(t, arch, "irq")
		if arch == image.ARM64 {
			passesDrill(t, arch, "irq", "-qemu", "-M gic-version=2")
		}
	})
}

func TestBootTimersExpireOnceAndOnTime(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) { passesDrill(t, arch, "timers") })
}
