//go:build linux

package procfs

import (
	"time"

	"github.com/lagom-os/lagom/arch"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/mem"
	"github.com/lagom-os/lagom/kernel/proc"
	"github.com/lagom-os/lagom/kernel/vfs"
	"github.com/lagom-os/lagom/rq"
)

// The files that are about the machine as a whole, and about the scheduler's groups.

// meminfo has no cache or swap to tell of. The files in memory count as used, and as Shmem.
func meminfo(r *reader) bool {
	total, free := mem.Usage()
	var files vfs.Space
	if dir, err := vfs.Files.Find(abi.SpareTempDir); err == 0 {
		files, _, _ = dir.Space()
		dir.Unref()
	}
	r.printf("MemTotal:       %d kB\nMemFree:        %d kB\nMemAvailable:   %d kB\n", total>>10, free>>10, free>>10)
	r.printf("Buffers:        0 kB\nCached:         0 kB\nSwapTotal:      0 kB\nSwapFree:       0 kB\n")
	r.printf("Shmem:          %d kB\nSReclaimable:   0 kB\n", (files.Bytes-files.FreeBytes)>>10)
	return false
}

// cpuTimes returns how long some CPUs have run tasks, and how long they have been idle.
func cpuTimes(cpus abi.CPUSet) (busy, idle time.Duration) {
	for cpu := range cpus.All() {
		var reading rq.Reading
		kernel.ReadCPU(cpu, &reading)
		spent := reading.Counters.Report().Idle
		busy, idle = busy+max(reading.At.Since(0)-spent, 0), idle+spent
	}
	return busy, idle
}

// systemStat has a record for all CPUs, then one for each. All of their work counts as the user's.
func systemStat(r *reader) bool {
	cpus, cpu := kernel.Online(), abi.CPU(r.cursor-1)
	r.cursor++
	switch {
	case r.cursor == 1:
		r.printf("cpu ")
	case int(cpu) < cpus.Len():
		r.printf("cpu%d", cpu)
		cpus = abi.Only(cpu)
	default:
		r.printf("btime %d\n", int(proc.BootTime()/time.Second))
		return false
	}
	busy, idle := cpuTimes(cpus)
	r.printf(" %d 0 0 %d 0 0 0 0 0 0\n", ticks(busy), ticks(idle))
	return true
}

func uptime(r *reader) bool {
	_, idle := cpuTimes(kernel.Online())
	r.printf("%h %h\n", ticks(arch.Uptime()), ticks(idle))
	return false
}

// netstat has two lines for each protocol that counts, and there is no network.
// Prometheus's process collector reports an error if the file is missing.
func netstat(*reader) bool { return false }

func cpuList(r *reader) bool {
	if last := kernel.Online().Len() - 1; last > 0 {
		r.printf("0-%d\n", last)
	} else {
		r.printf("0\n")
	}
	return false
}

const cgroupPath = "/sys/fs/cgroup"

// nextMount prints a mount's path, between the two parts of a line that are printed for it.
func (r *reader) nextMount(before, after func(kind, access string)) (more bool) {
	r.cursor++
	if r.cursor == 1 { // Go's runtime reads no further
		before("cgroup2", "ro")
		r.printf(cgroupPath)
		after("cgroup2", "ro")
		return true
	}
	r.mount = vfs.Files.NextMounted(r.mount)
	if !r.mount.Exists() {
		return false
	}
	volume, access := r.mount.Volume(), "rw"
	if volume.ReadOnly {
		access = "ro"
	}
	if path, _, err := vfs.Files.PathTo(r.mount, r.path[:]); err == 0 {
		before(volume.Kind, access)
		r.printPath(path, ' ', '\t', '\n', '\\')
		after(volume.Kind, access)
	}
	return true
}

func mounts(r *reader) bool {
	return r.nextMount(
		func(kind, _ string) { r.printf("%s ", kind) },
		func(kind, access string) { r.printf(" %s %s 0 0\n", kind, access) })
}

func mountinfo(r *reader) bool {
	return r.nextMount(
		func(_, _ string) { r.printf("%d 0 0:%d / ", r.cursor, r.cursor) },
		func(kind, access string) { r.printf(" %s - %s %s %s\n", access, kind, kind, access) })
}

func cpuMax(r *reader) bool {
	var g abi.Groups
	switch s := &g.Settings; {
	case !r.node.group(&g):
	case s.Quota == 0:
		r.printf("max %d\n", int(s.Period/time.Microsecond))
	default:
		r.printf("%d %d\n", int(s.Quota/time.Microsecond), int(s.Period/time.Microsecond))
	}
	return false
}

func cpuStat(r *reader) bool {
	var g abi.Groups
	if r.node.group(&g) {
		r.printf("usage_usec %d\nnr_throttled %d\n", int(g.Usage/time.Microsecond), g.Throttles)
	}
	return false
}

func cpuWeight(r *reader) bool {
	var g abi.Groups
	if r.node.group(&g) {
		r.printf("%d\n", int(g.Settings.Weight))
	}
	return false
}
