//go:build linux

// Package procfs_test reads /proc as u-root's ps and free and Prometheus's process collector do,
// and compares the values with what system calls say.
package procfs_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

const tick = 10 * time.Millisecond // USER_HZ

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func read(path string) string { return string(must(os.ReadFile(path))) }

// The fields of /proc/PID/stat, numbered from 1 as in proc_pid_stat(5).
const (
	pid, comm, state, parent, group, session = 1, 2, 3, 4, 5, 6
	userTime, systemTime                     = 14, 15
	nice, threads, started, size, resident   = 19, 20, 22, 23, 24
	lastField                                = 52
)

// stat splits at single spaces, as u-root's ps does. That panics on a field too many.
func stat() []string {
	return append([]string{""}, strings.Split(strings.TrimSuffix(read("/proc/self/stat"), "\n"), " ")...)
}

func field(n int) int { return must(strconv.Atoi(stat()[n])) }

// number returns what the pattern's group matches, in a line of a file.
func number(t *testing.T, path, pattern string) int {
	t.Helper()
	text := read(path)
	found := regexp.MustCompile("(?m)^" + pattern + "$").FindStringSubmatch(text)
	if found == nil {
		t.Fatalf("no line of %s matches %#q:\n%s", path, pattern, text)
	}
	return must(strconv.Atoi(found[1]))
}

func wantNear(t *testing.T, what string, got, want, within int) {
	t.Helper()
	if got < want-within || got > want+within {
		t.Errorf("%s is %d, want %d ± %d", what, got, want, within)
	}
}

func TestStatNamesTheProcess(t *testing.T) {
	fields := stat()
	if len(fields)-1 != lastField {
		t.Fatalf("%d fields, want %d: %q", len(fields)-1, lastField, fields)
	}
	for n := parent; n <= lastField; n++ {
		if !regexp.MustCompile(`^-?\d+$`).MatchString(fields[n]) {
			t.Errorf("field %d is %q, want a number", n, fields[n])
		}
	}
	name := filepath.Base(must(os.Executable()))
	for n, want := range map[int]any{
		pid: os.Getpid(), comm: fmt.Sprintf("(%.15s)", name), parent: os.Getppid(), group: unix.Getpgrp(), session: must(unix.Getsid(0)),
		nice: 20 - must(unix.Getpriority(unix.PRIO_PROCESS, os.Getpid())),
	} {
		if fields[n] != fmt.Sprint(want) {
			t.Errorf("field %d is %s, want %v", n, fields[n], want)
		}
	}
	if !slices.Contains([]string{"R", "S", "D"}, fields[state]) || field(threads) < 2 {
		t.Errorf("the state is %s, with %s threads", fields[state], fields[threads])
	}
	if own := fmt.Sprintf("/proc/%d/stat", os.Getpid()); !slices.Contains(must(filepath.Glob("/proc/[0-9]*/stat")), own) {
		t.Errorf("a listing of /proc lacks %s", own)
	}
	wantNear(t, "the user", number(t, "/proc/self/status", `Uid:\t(\d+)\t\d+\t\d+\t\d+`), os.Getuid(), 0)
	if got, want := read("/proc/self/cmdline"), strings.Join(os.Args, "\x00")+"\x00"; got != want {
		t.Errorf("cmdline is %q, want %q", got, want)
	}
}

func TestStatCountsCPUTimeInTicks(t *testing.T) {
	used := func() int {
		var now unix.Timespec
		check(unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &now))
		return int(time.Duration(now.Nano()) / tick)
	}
	for used() < 20 {
	}
	before, got, after := used(), field(userTime)+field(systemTime), used()
	if got < before-2 || got > after { // each of the two is rounded down
		t.Errorf("%d ticks, want %d to %d", got, before, after)
	}
}

var initialized = time.Now()

func TestStartTimeCountsFromTheBoot(t *testing.T) {
	start := number(t, "/proc/stat", `btime (\d+)`) + int(time.Duration(field(started))*tick/time.Second)
	wantNear(t, "the start", start, int(initialized.Unix())-1, 2)
}

func TestMemoryFollowsAMapping(t *testing.T) {
	const bytes, slack = 32 << 20, 4 << 20 // for what Go's runtime takes meanwhile
	sizeBefore, residentBefore := field(size), field(resident)
	memory := must(unix.Mmap(-1, 0, bytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON))
	defer unix.Munmap(memory)
	for i := 0; i < bytes/2; i += os.Getpagesize() {
		memory[i] = 1
	}
	wantNear(t, "the growth of the size", field(size)-sizeBefore, bytes, slack)
	wantNear(t, "the growth of the resident set", (field(resident)-residentBefore)*os.Getpagesize(), bytes/2, slack)
}

func TestMeminfoFollowsAFileInMemory(t *testing.T) {
	kiB := func(name string) int { return number(t, "/proc/meminfo", name+`: +(\d+) kB`) }
	for _, name := range []string{"MemAvailable", "Buffers", "Cached", "SReclaimable", "SwapTotal", "SwapFree"} {
		kiB(name) // free refuses to run without it
	}
	var machine unix.Sysinfo_t
	check(unix.Sysinfo(&machine))
	wantNear(t, "MemTotal", kiB("MemTotal"), int(machine.Totalram*uint64(machine.Unit)>>10), 0)

	const fileKiB, slack = 16 << 10, 2 << 10
	free, shared := kiB("MemFree"), kiB("Shmem")
	file := must(os.CreateTemp("/dev/shm", ""))
	defer file.Close()
	check(os.Remove(file.Name()))
	for block := make([]byte, 64<<10); must(file.Seek(0, io.SeekCurrent)) < fileKiB<<10; {
		must(file.Write(block))
	}
	wantNear(t, "the growth of Shmem", kiB("Shmem")-shared, fileKiB, slack)
	wantNear(t, "the fall of MemFree", free-kiB("MemFree"), fileKiB, slack)
}

func TestOpenFilesAreCounted(t *testing.T) {
	// The collector takes the directory's size for their number, as on Linux 6.2 and later.
	count := func() (listed, size int) {
		return len(must(os.ReadDir("/proc/self/fd"))) - 1, int(must(os.Stat("/proc/self/fd")).Size())
	}
	before, _ := count()
	for range 10 {
		defer unix.Close(must(unix.Dup(0)))
	}
	if listed, size := count(); listed != before+10 || size != listed {
		t.Errorf("%d are listed and the size is %d, want %d", listed, size, before+10)
	}
}

func TestNetstatHasValuesForEachHeading(t *testing.T) {
	if text := read(fmt.Sprintf("/proc/%d/net/netstat", os.Getpid())); strings.Count(text, "\n")%2 != 0 {
		t.Errorf("the lines are not in pairs:\n%s", text)
	}
}

func TestLimitsAreInColumns(t *testing.T) {
	var old unix.Rlimit
	check(unix.Getrlimit(unix.RLIMIT_NOFILE, &old))
	check(unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 321, Max: old.Max}))
	defer unix.Setrlimit(unix.RLIMIT_NOFILE, &old)
	wantNear(t, "the soft limit", number(t, "/proc/self/limits", `Max open files {2,}(\d+) +\d+ +files *`), 321, 0)
	if text := read("/proc/self/limits"); !regexp.MustCompile(`\ALimit .*\n(?s:.*)Max address space {2,}unlimited +unlimited +bytes`).MatchString(text) {
		t.Errorf("no heading, or no limit of the address space:\n%s", text)
	}
}
