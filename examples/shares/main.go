// Shares runs a busy thread at each of three nice values on one CPU, and prints
// how the kernel divides it. It runs on Linux too:
//
//	lagom run ./examples/shares
//	go run ./examples/shares
package main

import (
	"fmt"
	"log"
	"sync/atomic"
	"time"

	"github.com/lagom-os/lagom/sched"
)

const window = time.Second

func main() {
	log.SetFlags(0)
	cpus, err := sched.AllowedCPUs()
	check(err)
	cpu := cpus[len(cpus)-1:]

	var stop atomic.Bool
	defer stop.Store(true)
	spin := func() {
		for !stop.Load() {
		}
	}
	nices := []sched.Nice{0, 5, 10}
	threads := make([]*sched.Thread, len(nices))
	for i, nice := range nices {
		threads[i], err = sched.Go(spin, nice, cpu)
		check(err)
	}

	before, totalBefore := usage(threads)
	time.Sleep(window)
	after, totalAfter := usage(threads)

	fmt.Printf("%4s %8s %8s %7s\n", "nice", "on CPU", "waiting", "share")
	for i, nice := range nices {
		used := after[i].Sub(before[i])
		share := 100 * float64(used.OnCPU) / float64(totalAfter-totalBefore)
		fmt.Printf("%4d %8v %8v %6.1f%%\n", nice, used.OnCPU.Round(time.Millisecond), used.Waiting.Round(time.Millisecond), share)
	}
}

// usage reads what each thread has used, and adds up their time on the CPU.
func usage(threads []*sched.Thread) (each []sched.Usage, total time.Duration) {
	for _, t := range threads {
		u, err := t.Usage()
		check(err)
		each, total = append(each, u), total+u.OnCPU
	}
	return each, total
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
