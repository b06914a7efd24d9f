//go:build boot

package qemu_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/lagom-os/lagom/image"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/layout"
)

const (
	edge        = "./testdata/limits/edge"
	smallMemory = "48M"
	longTimeout = "10m"
)

// freeAround puts a report of free memory before, between and after commands.
func freeAround(commands ...string) string {
	return "free -json\n" + strings.Join(commands, "\nfree -json\n") + "\nfree -json\npoweroff 0"
}

// wantAllBack checks the reports of freeAround. The shell's own heap and threads
// grow a little, but by less than any of these tests takes.
func wantAllBack(o outcome, commands ...string) {
	o.t.Helper()
	const shellGrowth, shellThreads = 600 << 10, 3
	reports := rows[struct {
		Free  int `json:"free_bytes"`
		Tasks int
	}](o.t, o.stdout, "free_bytes")
	if len(reports) != len(commands)+1 {
		o.t.Fatalf("the shell answered %d times, want %d", len(reports), len(commands)+1)
	}
	for i, command := range commands {
		if before, after := reports[i], reports[i+1]; before.Free-after.Free > shellGrowth || after.Tasks-before.Tasks > shellThreads {
			o.t.Errorf("the machine had %+v before %q, and %+v after", before, command, after)
		}
	}
}

// limitNamed matches the kernel's line about a limit.
func limitNamed(limit int, things string) string {
	return fmt.Sprintf(`^lagom: edge \(pid \d+\) was refused a \w+: .* may have %d %s$`, limit, things)
}

const outOfMemory = `^lagom: edge \(pid \d+\) was ended: out of memory|^edge: .*cannot allocate memory$`

// bombs gives what each must end with. Memory may run out before a limit is met.
var bombs = []struct{ name, want string }{
	{"threads", outOfMemory},
	{"memory", outOfMemory},
	{"programs", outOfMemory},
	{"files", limitNamed(abi.MaxFiles, "open files") + "|" + outOfMemory},
	{"pipes", limitNamed(abi.MaxFiles, "open files") + "|" + outOfMemory},
	{"watches", limitNamed(abi.MaxFiles, "open files") + "|" + outOfMemory},
	{"mappings", limitNamed(abi.MaxMappings, "mappings")},
	{"goroutines", outOfMemory},
}

// setOff runs the first n bombs, each by a line in which %s stands for it.
func setOff(t *testing.T, arch image.Arch, n int, line, memory string) {
	var commands []string
	for _, bomb := range bombs[:n] {
		// The unknown command divides one bomb's messages from the next's.
		commands = append(commands, fmt.Sprintf(line, "edge bomb "+bomb.name)+" && poweroff 1; divider")
	}
	o := script(t, arch, freeAround(commands...), "-add", edge, "-mem", memory, "-timeout", longTimeout).succeeds()
	wantAllBack(o, commands...)
	for i, said := range regexp.MustCompile(`.*"divider".*\n`).Split(o.stderr, -1)[:n] {
		wantMatch(t, said, bombs[i].want)
	}
}

func TestBootShellOutlivesBombs(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) { setOff(t, arch, 3, "%s", smallMemory) })
}

func TestLongShellOutlivesEveryBomb(t *testing.T) {
	for _, memory := range []string{smallMemory, "512M"} {
		for place, line := range map[string]string{"foreground": "%s", "background": "%s & wait $!"} {
			t.Run(memory+" "+place, func(t *testing.T) {
				bothAtOnce(t, func(t *testing.T, arch image.Arch) { setOff(t, arch, len(bombs), line, memory) })
			})
		}
	}
}

func TestLongKillStopsProgramBombWithMemoryToSpare(t *testing.T) {
	const command = "edge bomb programs & sleep 40; kill -9 %1; wait"
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		o := script(t, arch, freeAround(command), "-add", edge, "-cpus", "2", "-mem", "4G", "-timeout", "3m").succeeds()
		wantAllBack(o, command)
	})
}

func TestBootLargestJobGivesWayWhenMemoryRunsOut(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		// A bystander needs memory that a stopped job has, and then the shell does:
		// for ps, or already to say that the second job has stopped.
		o := script(t, arch, "edge hold pages; edge use 8 || poweroff 1; edge hold threads; ps -L -o id 1 && poweroff 0", "-add", edge, "-mem", "64M").succeeds()
		wantMatch(t, o.stderr, `Stopped +edge hold pages\n((?s:.*)edge \(pid \d+\) was ended: out of memory \(it had \d\d MiB){2}`)
	})
}

func TestBootSharedFileCountsOnceInAJobsSize(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		o := script(t, arch, "edge duplicate; edge bomb memory; jobs", "-add", edge, "-mem", "40M")
		wantMatch(t, o.stderr, outOfMemory)
		if n := strings.Count(o.stderr, "was ended"); n != 1 || strings.Contains(o.stderr, "SIGKILL  edge duplicate") {
			t.Errorf("%d jobs were ended, want only the bomb", n)
		}
	})
}

func TestLongStarvedJobGivesItsMemoryBack(t *testing.T) {
	for name, starve := range map[string]string{
		"outranked": "chrt -a -p -f 1 %1 && taskset -a -p -c 1 %1",
		"throttled": "group create slow -quota 1ms -period 1s && group move -a slow %1",
		"deadline":  "chrt -a -p -d -T 2us -P 4s %1",
	} {
		t.Run(name, func(t *testing.T) {
			bothAtOnce(t, func(t *testing.T, arch image.Arch) {
				commands := "chrt -f 50 spin -cpu 1; edge hold pages; " + starve + " || poweroff 1; edge use 8 && poweroff 0"
				o := script(t, arch, commands, "-add", edge, "-cpus", "2", "-mem", "256M", "-timeout", "1m").succeeds()
				wantMatch(t, o.stderr, outOfMemory)
			})
		})
	}
}

// runChecks has edge check some limits, each in a program of its own.
func runChecks(t *testing.T, arch image.Arch, names []string, flags ...string) outcome {
	var commands []string
	for _, name := range names {
		commands = append(commands, "edge check "+name+" || poweroff 1")
	}
	o := script(t, arch, freeAround(commands...), append(flags, "-add", edge)...).succeeds()
	wantAllBack(o, commands...)
	return o
}

func TestBootSmallLimitsAreExact(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		o := runChecks(t, arch, []string{"files watches chain path arguments"})
		wantMatch(t, o.stderr, limitNamed(abi.MaxFiles, "open files"))
	})
}

func TestBootLimitsOfFilesAndSocketsAreExact(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		runChecks(t, arch, []string{"links depth space passed buffer"}, "-mem", "96M")
	})
}

func TestBootExitIsFinishedBesideARealTimeSpinner(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		runChecks(t, arch, []string{"starved"}, append([]string{"-cpus", "1"}, countedTime...)...)
	})
}

func TestLongLargeLimitsAreExact(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		o := runChecks(t, arch, []string{"tasks", "programs", "mappings"}, "-mem", "1G", "-timeout", longTimeout)
		wantMatch(t, o.stderr, limitNamed(abi.MaxTasks, "tasks"), limitNamed(abi.MaxPrograms, "programs"), limitNamed(abi.MaxMappings, "mappings"))
	})
}

func TestLongShellAnswersBesideAllTheTasks(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		o := script(t, arch, "edge hold threads; ps -json -o name,thr 1; kill -9 %1; wait; edge use 900 && poweroff 0", "-add", edge, "-mem", "1G", "-timeout", longTimeout).succeeds()
		wantMatch(t, o.stdout, `"name":"edge","threads":31\d\d\d`)
	})
}

func TestLongFirstProgramHasSpareTasks(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		boot(t, arch, "-mem", "1G", "-timeout", longTimeout, edge, "check", "tasks").succeeds()
	})
}

func TestLongShellNamesItsLimits(t *testing.T) {
	longest := strings.Repeat("n", len(abi.GroupPath{}))
	input := fmt.Sprintf("group create %s && group remove %[1]s || poweroff 1\ngroup create %[1]sn\n", longest)
	for depth := range abi.MaxGroupDepth + 1 {
		input += "group create g" + strings.Repeat("/g", depth) + "\n"
	}
	for i := abi.MaxGroupDepth; i <= abi.MaxGroups; i++ {
		input += fmt.Sprintf("group create g%d\n", i)
	}
	input += fmt.Sprintf("group remove g%d && group create again || poweroff 1\n", abi.MaxGroups-1)
	input += fmt.Sprintf("%-*s\n%-*s\n", abi.MaxLine+1, "poweroff 1", abi.MaxLine, "poweroff 7")
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		o := bootWithInput(t, arch, input, "-append", "selftest=off", "-timeout", longTimeout).exits(7)
		said := regexp.MustCompile(`(?m)^(group create|shell): .*`).FindAllString(o.stderr, -1)
		limits := []int{len(longest), abi.MaxGroupDepth, abi.MaxGroups, abi.MaxLine}
		if len(said) != len(limits) {
			t.Fatalf("%d refusals, want %d", len(said), len(limits))
		}
		for i, limit := range limits {
			wantMatch(t, said[i], fmt.Sprintf(` %d\b`, limit))
		}
	})
}

func TestLongCPUsPastTheLimit(t *testing.T) {
	tooMany := strconv.Itoa(abi.MaxCPUs + 1)
	eachArch(t, func(t *testing.T, arch image.Arch) {
		wantMatch(t, boot(t, arch, "-cpus", tooMany).exits(2).stderr, fmt.Sprintf(`^lagom: %s CPUs is out of range: .* to %d$`, tooMany, abi.MaxCPUs))
		o := script(t, arch, "dmesg", "-qemu", "-smp "+tooMany, "-timeout", longTimeout).succeeds()
		wantMatch(t, o.stdout, fmt.Sprintf(`%d of %s CPUs`, abi.MaxCPUs, tooMany))
	})
}

func TestLongImageAtAndPastItsSize(t *testing.T) {
	const kernelAndShell = 16 << 20 // with room to grow
	file := filepath.Join(t.TempDir(), "large")
	check(t, os.WriteFile(file, nil, 0o644))
	eachArch(t, func(t *testing.T, arch image.Arch) {
		withSize := func(size int64) outcome {
			check(t, os.Truncate(file, size))
			return script(t, arch, "ls -json "+strconv.Quote(file), "-add", file, "-mem", "2G", "-timeout", longTimeout)
		}
		wantMatch(t, withSize(layout.MaxImage+1).exits(1).stderr, fmt.Sprintf(`exceed the %dM that an image can hold$`, layout.MaxImage>>20))
		wantMatch(t, withSize(layout.MaxImage-kernelAndShell).succeeds().stdout, strconv.Itoa(layout.MaxImage-kernelAndShell))
	})
}
