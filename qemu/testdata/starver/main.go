// Starver starves its own first thread with a more urgent one that spins. With
// an argument, it kills itself instead.
package main

import (
	"fmt"
	"log"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

func init() { runtime.LockOSThread() }

func becomeFIFO(thread int, priority uint32) {
	var cpus unix.CPUSet
	cpus.Set(1)
	if err := unix.SchedSetaffinity(thread, &cpus); err != nil {
		log.Fatal(err)
	}
	if err := unix.SchedSetAttr(thread, &unix.SchedAttr{Policy: unix.SCHED_FIFO, Priority: priority}, 0); err != nil {
		log.Fatal(err)
	}
}

func main() {
	if len(os.Args) > 1 {
		log.Fatal(unix.Kill(os.Getpid(), unix.SIGKILL))
	}
	go func() {
		runtime.LockOSThread()
		// Go's own preemption would let the first thread in.
		urgent := unix.Sigset_t{Val: [16]uint64{1 << (unix.SIGURG - 1)}}
		if err := unix.PthreadSigmask(unix.SIG_BLOCK, &urgent, nil); err != nil {
			log.Fatal(err)
		}
		becomeFIFO(0, 50)
		becomeFIFO(os.Getpid(), 1)
		fmt.Println("starving")
		//lint:ignore SA5002 spinning is its job
		for {
		}
	}()
	select {}
}
