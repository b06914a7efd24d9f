//go:build boot

package qemu_test

import (
	"bufio"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lagom-os/lagom/image"
)

// stallDrill returns the flags that run one of boot/drills_watchdog.go, and then shell commands.
func stallDrill(name, commands string) []string {
	return []string{"-tags", "drills", "-append", "selftest=off watchdog=1s drill=" + name, "-c", commands}
}

func wantStalls(t *testing.T, text string, want int) {
	t.Helper()
	if got := strings.Count(text, "stall:"); got != want {
		t.Errorf("%d stalls are reported, want %d", got, want)
	}
}

const lateCPU = `\Astall: cpu1 is [\d.]+s late for a timer or a wake-up$`

var plantedStalls = map[string][]string{
	"lost-task": {`\Astall: task \d+ \(victim\) on cpu1 is awake, but has reached no run queue in `, `^cpu1: halted; 0 ready`},
	"lost-timer": {lateCPU, `^cpu1: runs task \d+ \(culprit\); .*; timer [\d.]+m?s overdue$`,
		`^    main\.(stopTimers|\(\*drillTask\)\.Run)  boot/drills_watchdog\.go:\d+$`},
	"lost-ipi": {lateCPU, `^cpu1: halted; .*, some on the wake stack; no timer`},
	"deaf":     {lateCPU, `^cpu1: runs task \d+ \(culprit\); .*; takes no interrupts$`},
}

func checkStallsAreReported(t *testing.T, drills ...string) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		for _, name := range drills {
			t.Run(name, func(t *testing.T) {
				o := boot(t, arch, stallDrill(name, "dmesg")...).succeeds()
				wantStalls(t, o.stderr, 1)
				wantMatch(t, o.stderr, plantedStalls[name]...)
				wantMatch(t, o.stderr, `^cpu0: .*\n(    .*\n)*    main\.awaitReport  boot/drills_watchdog\.go:\d+$`)
				if name == "deaf" && arch == image.AMD64 { // which has an NMI
					wantMatch(t, o.stderr, `takes no interrupts\n    main\.playDeaf  `)
				}
				if !strings.Contains(o.stdout, o.stderr) {
					t.Error("dmesg lacks the report")
				}
			})
		}
	})
}

func TestBootStallIsReportedOnce(t *testing.T) { checkStallsAreReported(t, "lost-task", "lost-ipi") }

func TestLongStallIsReportedOnce(t *testing.T) { checkStallsAreReported(t, "lost-timer", "deaf") }

func TestBootTimeOutSaysWhatEachCPUWasDoing(t *testing.T) {
	const statusTimeout = 124
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		for _, test := range []struct {
			name  string
			flags []string
			want  []string
		}{
			{"all spin with interrupts off", stallDrill("deadlock", "ps"), []string{
				`^  cpu0: in the kernel with interrupts off, as task \d+ \(idle/0\)\n(      .*\n)*      main\.drillDeadlock  boot/drills_watchdog\.go:\d+$`,
				`^  cpu1: in the kernel with interrupts off, as task \d+ \(deadlocked\)\n(      .*\n)*      main\.takeDrillLock  `,
			}},
			{"the kernel never starts", []string{"-qemu", "-S", "-timeout", "100ms", "-c", "ps"}, []string{
				`^  cpu0: not started, or in the firmware, at 0x[0-9a-f]+\n  cpu1: not started`, `^The kernel has sent nothing`,
			}},
		} {
			t.Run(test.name, func(t *testing.T) {
				o := boot(t, arch, append([]string{"-timeout", "3s"}, test.flags...)...)
				wantMatch(t, o.exits(statusTimeout).stderr, test.want...)
				if strings.Contains(o.stderr, "a moment later") {
					t.Error("a CPU that is stuck is said to have moved on")
				}
			})
		}
	})
}

func TestBootTimeOutNamesTheProgram(t *testing.T) {
	source := filepath.Join(t.TempDir(), "forever.go")
	check(t, os.WriteFile(source, []byte("package main\n\nfunc main() {\n\tfor {\n\t}\n}\n"), 0o644))
	eachArch(t, func(t *testing.T, arch image.Arch) {
		// Go would otherwise move the loop from thread to thread, and so from CPU to CPU.
		o := boot(t, arch, "-cpus", "4", "-timeout", "3s", "-env", "GODEBUG=asyncpreemptoff=1", source).exits(124)
		wantMatch(t, o.stderr, `^  (cpu\d|    a moment later): in a program at 0x[0-9a-f]+, as task \d+ \(forever\)$`, `^  cpu\d: halted, `)
	})
}

// The clock runs on while QEMU is stopped, so every timer is then long overdue.
func TestLongPausedMachineIsNoStall(t *testing.T) {
	eachArch(t, func(t *testing.T, arch image.Arch) {
		pidFile := filepath.Join(t.TempDir(), "pid")
		cmd := lagomRun(t, arch, "-cpus", "4", "-qemu", "-pidfile "+pidFile, "-append", "selftest=off watchdog=2s",
			"-c", "spin 6; info; latency -p 90 -D 12s")
		var stderr strings.Builder
		cmd.Stderr = &stderr
		stdout, err := cmd.StdoutPipe()
		check(t, err)
		check(t, cmd.Start())
		lines := bufio.NewScanner(stdout)
		lines.Scan()
		text, err := os.ReadFile(pidFile)
		check(t, err)
		pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
		check(t, err)
		for range 3 {
			time.Sleep(500 * time.Millisecond)
			check(t, syscall.Kill(pid, syscall.SIGSTOP))
			time.Sleep(3 * time.Second)
			check(t, syscall.Kill(pid, syscall.SIGCONT))
		}
		for lines.Scan() {
		}
		if err := cmd.Wait(); err != nil || strings.Contains(stderr.String(), "stall:") {
			t.Errorf("got %v, and on stderr:\n%s", err, &stderr)
		}
	})
}

func TestLongWatchdogsWordIsChecked(t *testing.T) {
	for _, value := range []string{"", "0", "s", "5ms", "-1", "86401", "99999999999999999999"} {
		o := boot(t, image.AMD64, "-append", "watchdog="+value, "-c", "ps").exits(125)
		wantMatch(t, o.stderr, `^boot line: cannot use watchdog=`+value+`; give off, or whole seconds`)
	}
}
