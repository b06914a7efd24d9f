// Flooded measures what a flood at a batch job costs its neighbours on one CPU: the share that a
// spinner keeps, and how late a FIFO timer is. It runs unchanged on Lagom, and as Linux's init.
package main

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"net"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"slices"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/sched"
)

const (
	settling = 50 * time.Millisecond
	spinning = 200 * time.Millisecond
	interval = 200 * time.Microsecond
	samples  = 2000
)

var awaits = flag.Bool("await", false, "measure only once the flood has begun")

func main() {
	debug.SetGCPercent(-1)
	flag.Parse()
	switch flag.Arg(0) {
	case "sink":
		sink()
	case "spinner":
		spinner()
	case "init":
		startLinuxNetwork()
		measure()
		check(unix.Reboot(unix.LINUX_REBOOT_CMD_POWER_OFF))
	default:
		measure()
	}
}

func measure() {
	var result struct {
		Share  float64 `json:"spinner_percent"`
		FIFO10 float64 `json:"fifo10_p99_us"`
		FIFO90 float64 `json:"fifo90_p99_us"`
	}
	start("sink", 19)
	must(fmt.Sscan(start("spinner", 0), &result.Share))
	// Lagom's driver has a priority between these two, until it sees that it is flooded.
	result.FIFO10, result.FIFO90 = lateness(10), lateness(90)
	fmt.Printf("\n%s\n", must(json.Marshal(result)))
}

// start runs this program in another role, and returns its first line. It inherits the nice of the thread that starts it.
func start(role string, nice int) string {
	cmd := exec.Command(os.Args[0], fmt.Sprint("-await=", *awaits), role)
	cmd.Stdin, cmd.Stderr = os.Stdin, os.Stderr // Linux has no /dev/null yet
	out := must(cmd.StdoutPipe())
	check(sched.Run(func() { check(cmd.Start()) }, sched.Nice(nice)))
	return must(bufio.NewReader(out).ReadString('\n'))
}

func sink() {
	socket := must(net.ListenUDP("udp4", &net.UDPAddr{Port: 7}))
	buffer := make([]byte, 1<<16)
	if *awaits {
		must(socket.Read(buffer))
	}
	fmt.Println("ready")
	for {
		must(socket.Read(buffer))
	}
}

// spinner prints its share, and spins on. It goes by the work that it gets done, since
// Linux counts the time of an interrupt as the interrupted task's.
func spinner() {
	time.Sleep(settling)
	began, steps, quickest := now(), 0, time.Duration(math.MaxInt64)
	last := began
	for ; last-began < spinning; steps++ {
		runtime.KeepAlive(step())
		at := now()
		quickest, last = min(quickest, at-last), at
	}
	fmt.Println(100 * float64(steps) * float64(quickest) / float64(last-began))
	for {
		runtime.KeepAlive(step())
	}
}

//go:noinline
func step() (sum int) {
	for i := range 5000 {
		sum += i
	}
	return sum
}

// lateness returns the 99th percentile, in microseconds. Its thread keeps Go's scheduler out of the way.
func lateness(priority int) float64 {
	late := make([]time.Duration, samples)
	clear(late) // which loads its pages
	check(sched.Run(func() {
		check(unix.PthreadSigmask(unix.SIG_BLOCK, &unix.Sigset_t{Val: [16]uint64{math.MaxUint64}}, nil))
		sched.Unpreempted(func() {
			due := now() + settling
			for i := range late {
				until := unix.NsecToTimespec(int64(due))
				unix.RawSyscall6(unix.SYS_CLOCK_NANOSLEEP, unix.CLOCK_MONOTONIC, unix.TIMER_ABSTIME, uintptr(unsafe.Pointer(&until)), 0, 0, 0)
				late[i] = now() - due
				due += (late[i]/interval + 1) * interval
			}
		})
	}, sched.FIFO(priority)))
	slices.Sort(late)
	if late[0] < 0 {
		panic("a sleep ended early")
	}
	return float64(late[samples*99/100]) / float64(time.Microsecond)
}

// now reads CLOCK_MONOTONIC without a system call. Package time hides its value.
//
//go:linkname now runtime.nanotime
func now() time.Duration

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}
