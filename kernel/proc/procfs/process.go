//go:build linux

package procfs

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/text"
	"github.com/lagom-os/lagom/kernel/proc"
	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/kernel/vm"
)

// The files in /proc/PID. proc_pid_stat(5) and its neighbours have the formats.

// ticks returns a time in the unit of USER_HZ.
func ticks(d time.Duration) int { return int(d / (10 * time.Millisecond)) }

// commOf returns a program's name, as far as Linux would keep it.
func commOf(t *abi.Task) []byte {
	name := t.Name.Bytes()
	return name[:min(len(name), 15)]
}

func comm(r *reader) bool {
	r.printf("%s\n", commOf(&r.description.First))
	return false
}

func cgroup(r *reader) bool {
	r.printf("0::/%s\n", r.description.SchedulerGroup.Bytes())
	return false
}

func cmdline(r *reader) bool { return r.peek(r.description.Arguments) }
func environ(r *reader) bool { return r.peek(r.description.Environment) }

func (r *reader) peek(strings vm.Buffer) (more bool) {
	rest := strings.After(min(r.cursor, strings.Len))
	r.record = r.room[:r.process.Peek(rest.Fit(r.room[:]), rest.Address)]
	r.cursor += uintptr(len(r.record))
	return len(r.record) > 0
}

// mapped returns the bytes of all of a process's regions.
func mapped(p *proc.Process) (size uintptr) {
	for region, found := p.RegionAfter(0); found; region, found = p.RegionAfter(region.End) {
		size += region.End - region.Start
	}
	return size
}

func stat(r *reader) bool {
	d, used, children := &r.description, r.process.Usage(), r.process.ChildrenUsage()
	t := &d.First
	priority := 20 + int(t.Nice)
	if t.Priority > 0 {
		priority = -1 - int(t.Priority)
	}
	r.printf("%d (%s) %s %d %d %d 0 -1 0 ", t.ID, commOf(t), []byte{byte(t.State)}, d.Parent, d.Group, d.Session)
	r.printf("%d %d 0 0 %d 0 %d 0 ", used.Faults, children.Faults, ticks(used.OnCPU), ticks(children.OnCPU))
	r.printf("%d %d %d 0 %d %d %d %d ", priority, int(t.Nice), d.Threads, ticks(t.Started), mapped(r.process), d.Resident/arch.PageSize, uint64(unix.RLIM_INFINITY))
	r.printf("0 0 0 0 0 0 0 0 0 0 0 0 %d %d %d %d 0 0 0 0 0 0 ", int(unix.SIGCHLD), t.CPU, int(t.Priority), int(t.Policy))
	arguments, environment := d.Arguments.Address, d.Environment.Address
	r.printf("%d %d %d %d 0\n", arguments, arguments+d.Arguments.Len, environment, environment+d.Environment.Len)
	return false
}

func statm(r *reader) bool {
	r.printf("%d %d 0 0 0 0 0\n", mapped(r.process)/arch.PageSize, r.description.Resident/arch.PageSize)
	return false
}

func stateName(s abi.State) string {
	switch s {
	case abi.Runnable:
		return "R (running)"
	case abi.Uninterruptible:
		return "D (disk sleep)"
	case abi.Stopped:
		return "T (stopped)"
	case abi.Ended:
		return "Z (zombie)"
	}
	return "S (sleeping)"
}

func status(r *reader) bool {
	d := &r.description
	t := &d.First
	r.printf("Name:\t%s\nState:\t%s\nTgid:\t%d\nPid:\t%d\nPPid:\t%d\nTracerPid:\t0\n", commOf(t), stateName(t.State), t.ID, t.ID, d.Parent)
	r.printf("Uid:\t0\t0\t0\t0\nGid:\t0\t0\t0\t0\n")
	r.printf("VmSize:\t%d kB\nVmHWM:\t%d kB\nVmRSS:\t%d kB\n", mapped(r.process)>>10, r.process.Usage().PeakMemory>>10, d.Resident>>10)
	r.printf("Threads:\t%d\nvoluntary_ctxt_switches:\t%d\nnonvoluntary_ctxt_switches:\t%d\n", d.Threads, t.Counters.Voluntary, t.Counters.Involuntary)
	return false
}

var resources = [...]struct {
	name, unit string
	resource   int
}{
	{"Max cpu time", "seconds", unix.RLIMIT_CPU},
	{"Max file size", "bytes", unix.RLIMIT_FSIZE},
	{"Max data size", "bytes", unix.RLIMIT_DATA},
	{"Max stack size", "bytes", unix.RLIMIT_STACK},
	{"Max core file size", "bytes", unix.RLIMIT_CORE},
	{"Max open files", "files", unix.RLIMIT_NOFILE},
	{"Max locked memory", "bytes", unix.RLIMIT_MEMLOCK},
	{"Max address space", "bytes", unix.RLIMIT_AS},
}

func limits(r *reader) bool {
	const nameWidth, valueWidth = 26, 21
	r.printf("Limit                     Soft Limit           Hard Limit           Units\n")
	for i := range resources {
		row, column := &resources[i], len(r.record)+nameWidth
		r.printf("%s", row.name)
		limit := r.process.ResourceLimit(row.resource)
		for _, value := range [...]uint64{limit.Cur, limit.Max} {
			r.padTo(column)
			if value == unix.RLIM_INFINITY {
				r.printf("unlimited")
			} else {
				r.printf("%d", value)
			}
			column += valueWidth
		}
		r.padTo(column)
		r.printf("%s\n", row.unit)
	}
	return false
}

func (r *reader) padTo(length int) {
	for len(r.record) < length {
		r.printf(" ")
	}
}

// printHex prints at least eight digits, without a prefix.
func (r *reader) printHex(n uintptr) {
	var room [len("0x") + 16]byte
	digits := text.Append(room[:0], "%x", n)[len("0x"):]
	r.printf("%s%s", "00000000"[min(len(digits), 8):], digits)
}

// maps names only the program's own file, which is what a profile needs.
func maps(r *reader) bool {
	region, found := r.process.RegionAfter(r.cursor)
	if !found {
		return false
	}
	r.cursor = region.End
	access := [...]byte{'-', '-', '-', 'p'}
	for i, allowed := range [...]bool{region.Access&arch.Read != 0, region.Access&arch.Write != 0, region.Access&arch.Execute != 0, region.Flags&vm.Shared != 0} {
		if allowed {
			access[i] = "rwxs"[i]
		}
	}
	r.printHex(region.Start)
	r.printf("-")
	r.printHex(region.End)
	r.printf(" %s ", access[:])

	segments := r.description.Segments
	if region.Backing.Size == 0 || region.Start < segments.Start || region.End > segments.End {
		r.printf("00000000 00:00 0 %s\n", proc.RegionName(region.Start))
		return true
	}
	program := r.process.Executable()
	defer program.Unref()
	if program.Exists() {
		s, _ := program.Stat()
		path, _ := vfs.Files.Describe(program, &r.path)
		r.printHex(region.Backing.Offset + region.Start - region.At)
		r.printf(" 00:00 %d ", uint64(s.ID))
		r.printPath(path, '\n')
	}
	r.printf("\n")
	return true
}

// printPath writes the given bytes in octal, as Linux does, and leaves room for the rest of the line.
func (r *reader) printPath(path []byte, escaped ...byte) {
	const rest = 100
	for _, c := range path {
		if len(r.record) > len(r.room)-rest {
			return
		}
		if slices.Contains(escaped, c) {
			r.printf("\\%s", []byte{'0' + c>>6, '0' + c>>3&7, '0' + c&7})
		} else {
			r.printf("%s", []byte{c})
		}
	}
}
