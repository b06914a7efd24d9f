//go:build boot

package qemu_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/image"
)

// crowdSecondCPU returns flags for one boot, in which cpu1 has to share a core of
// the host's with three busy threads, and does not preempt them when it wakes.
func crowdSecondCPU(t *testing.T) []string {
	var allowed, core unix.CPUSet
	if check(t, unix.SchedGetaffinity(0, &allowed)); allowed.Count() < 2 {
		t.Skip("it needs two cores")
	}
	for i := 0; core.Count() == 0; i++ {
		if allowed.IsSet(i) {
			core.Set(i)
		}
	}
	for range 3 {
		go func() {
			runtime.LockOSThread() // for good, so that the setting ends with it
			for err := unix.SchedSetaffinity(0, &core); err == nil && t.Context().Err() == nil; {
			}
		}()
	}
	pidFile := filepath.Join(t.TempDir(), "pid")
	go func() {
		for ; t.Context().Err() == nil; time.Sleep(time.Millisecond) {
			if thread := qemuThread(pidFile, "CPU 1/TCG"); thread != 0 {
				// The test sees if these fail: nothing is then crowded.
				_ = unix.SchedSetaffinity(thread, &core)
				_ = unix.SchedSetAttr(thread, &unix.SchedAttr{Policy: unix.SCHED_BATCH}, 0)
				return
			}
		}
	}()
	return []string{"-cpus", "2", "-qemu", "-name debug-threads=on -pidfile " + pidFile}
}

// qemuThread returns the id of the thread with that name, or 0 while there is none.
func qemuThread(pidFile, name string) int {
	pid, _ := os.ReadFile(pidFile)
	files, _ := filepath.Glob("/proc/" + strings.TrimSpace(string(pid)) + "/task/*/comm")
	for _, file := range files {
		if text, _ := os.ReadFile(file); string(text) == name+"\n" {
			thread, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
			return thread
		}
	}
	return 0
}

func TestLongSelfTestsBlameOnlyTheKernelOnACrowdedHost(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4)) // or the busy threads would take turns
	eachArch(t, func(t *testing.T, arch image.Arch) {
		t.Run("sound", func(t *testing.T) {
			o := boot(t, arch, append(crowdSecondCPU(t), "-v", "-c", "poweroff")...).succeeds()
			wantMatch(t, o.stderr, `after the IPI; .* the host takes a CPU away`, `^PASS$`)
		})
		for _, test := range selfTests {
			if test.name != "TestWakeStorm" { // which may end before the wake-up that is dropped
				t.Run("faulty", func(t *testing.T) { failsControl(t, arch, test.name, crowdSecondCPU(t)...) })
			}
		}
	})
}
