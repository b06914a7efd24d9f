// Traced gives the tests of tracing something to look at.
//
//	traced tick    sleeps for a few milliseconds at a time, on its first thread
//	traced yield   prints the nanoseconds that a yield to another thread takes
//	traced churn   starts, reads and clears traces while other threads fill them
//	traced loop    runs a real-time loop beside busy goroutines, until it misses a period
//	traced serve   takes a datagram, a connection and a request on port 7, and is slow to read the last
//	traced poll    answers datagrams on port 7 without ever sleeping, and prints what the card's task did meanwhile
package main

import (
	"fmt"
	"log"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/sched"
)

func init() { runtime.LockOSThread() }

func main() {
	debug.SetGCPercent(-1)
	map[string]func(){"tick": tick, "yield": timeYields, "churn": churn, "loop": loop, "serve": serve, "poll": poll}[os.Args[1]]()
}

func tick() {
	for {
		syscall.Nanosleep(&syscall.Timespec{Nsec: int64(7 * time.Millisecond)}, nil)
	}
}

func yield() { syscall.RawSyscall(syscall.SYS_SCHED_YIELD, 0, 0, 0) }

// startYielders returns once n more threads are yielding, and what stops them.
func startYielders(n int) (stop func()) {
	runtime.GOMAXPROCS(n + 2)
	var done atomic.Bool
	var started sync.WaitGroup
	started.Add(n)
	for range n {
		go func() {
			for started.Done(); !done.Load(); {
				yield()
			}
		}()
	}
	started.Wait()
	return func() { done.Store(true) }
}

// timeYields takes the best of some batches, since a yield that does not switch
// only adds to the time. It needs a machine with one CPU.
func timeYields() {
	defer startYielders(1)()
	var before, after abi.CPUStats
	total, each := uint64(0), time.Hour
	sched.Unpreempted(func() {
		for range 10 {
			abi.RawCall(&before)
			for range 1000 {
				yield()
			}
			abi.RawCall(&after)
			switches := after.Counters.ToOther - before.Counters.ToOther
			total, each = total+switches, min(each, (after.Uptime-before.Uptime)/time.Duration(max(switches, 1)))
		}
	})
	fmt.Printf(`{"switches":%d,"each_ns":%d}`+"\n", total, each)
}

// churn fails if it reads an event that was torn, or out of order.
func churn() {
	defer startYielders(4)()
	var wg sync.WaitGroup
	var events atomic.Uint64
	var before, after abi.System
	abi.Call(&before)
	for range 2 {
		wg.Go(func() {
			for range 6 {
				abi.Call(&abi.Trace{Action: abi.StartTrace})
				events.Add(readSwitches(0) + readSwitches(1))
				abi.Call(&abi.Trace{Action: abi.FreezeTrace})
				abi.Call(&abi.Trace{Action: abi.StartTrace, Long: true})
				abi.Call(&abi.Trace{Action: abi.ClearTrace})
			}
		})
	}
	wg.Wait()
	abi.Call(&after)
	fmt.Printf(`{"switches":%d,"leaked_bytes":%d}`+"\n", events.Load(), int64(before.FreeMemory-after.FreeMemory))
}

func readSwitches(cpu abi.CPU) (n uint64) {
	list := abi.TraceEvents{CPU: cpu}
	if abi.Call(&list) != nil {
		return 0
	}
	var last *abi.Event
	for i := range list.Batch[:list.Count] {
		if e := &list.Batch[i]; e.Kind == abi.EventSwitch {
			if last != nil && (e.Other != last.Task || e.At < last.At) {
				log.Fatalf("%+v follows %+v", e, last)
			}
			last = e
			n++
		}
	}
	return n
}
