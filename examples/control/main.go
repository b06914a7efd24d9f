// Control runs a 1 kHz control loop beside two kinds of background work, and prints how many
// periods the loop missed.
//
//	lagom run ./examples/control
//	lagom run ./examples/control -split
//
// The loop is a real-time thread. Telemetry, at nice 19, makes JSON of its samples and so keeps
// the collector busy. Compression, under IDLE, takes whatever is left. In one program, every
// collection stops all three, twice, so the loop depends on the other two getting out of its way.
// With -split they are three programs that share the samples, and the loop's never collects.
package main

import (
	"flag"
	"fmt"
	"log"
	"math"
	"runtime"
	"runtime/metrics"
	"sync/atomic"
	"time"

	"github.com/lagom-os/lagom/sched"
)

const period = time.Millisecond

// A board is all that the loop and the workers share. It holds no pointer, so it can lie in a file.
type board struct {
	steps     atomic.Int64
	positions [64]atomic.Uint64 // the bits of the latest, each at its step modulo the length

	// What the workers have done.
	reports, compressed atomic.Int64
	reported            atomic.Int64 // the latest step that telemetry has seen
	collections         atomic.Int64 // in programs other than the loop's
}

// A plant is what the loop controls: a mass that is to follow a moving target.
type plant struct {
	steps           int
	position, speed float64
}

// step allocates nothing and takes no lock, as a real-time job should.
func (p *plant) step(b *board) {
	const stiffness, damping = 400, 40
	p.steps++
	target := math.Sin(float64(p.steps) * period.Seconds())
	p.speed += (stiffness*(target-p.position) - damping*p.speed) * period.Seconds()
	p.position += p.speed * period.Seconds()
	b.positions[p.steps%len(b.positions)].Store(math.Float64bits(p.position))
	b.steps.Store(int64(p.steps))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// periodsInPauses returns how many whole periods fit in the collector's pauses, each taken by
// itself. No kernel can save those. Go rounds a pause up, by a quarter at most.
func periodsInPauses() (periods uint64) {
	reading := []metrics.Sample{{Name: "/sched/pauses/total/gc:seconds"}}
	metrics.Read(reading)
	pauses := reading[0].Value.Float64Histogram()
	for i, count := range pauses.Counts {
		if count > 0 {
			periods += count * uint64(pauses.Buckets[i+1]/period.Seconds())
		}
	}
	return periods
}

func main() {
	periods := flag.Int("n", 2000, "how many `periods` to run for")
	split := flag.Bool("split", false, "run the background work as two other programs")
	role := flag.String("worker", "", "be the worker with this `name`; -split gives it to the programs that it starts")
	flag.Parse()
	if *periods < 1 || flag.NArg() > 0 {
		log.Fatal("usage: control [-split] [-n PERIODS], with at least 1")
	}
	if *role != "" {
		serve(*role)
		return
	}

	startWorkers := startThreads
	if *split {
		startWorkers = startPrograms
	}
	b, stopWorkers := startWorkers()
	var p plant
	loop := must(sched.Every(period, func() bool {
		p.step(b)
		return p.steps < *periods
	}, sched.FIFO(90)))
	loop.Wait()
	stopWorkers()

	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	var longest time.Duration
	for _, pauses := range memory.PauseNs {
		longest = max(longest, time.Duration(pauses))
	}
	t := loop.Timeliness()
	fmt.Printf("missed %d periods in %d steps; the worst response took %v\n", t.Missed, t.Jobs, t.Worst.Round(time.Microsecond))
	fmt.Printf("pauses that last a period or more can explain %d\n", periodsInPauses())
	fmt.Printf("beside %d reports, %d KiB compressed, and %d collections, which paused the program for up to %v each\n",
		b.reports.Load(), b.compressed.Load()>>10, memory.NumGC, longest.Round(time.Microsecond))
	if *split {
		fmt.Printf("the other two programs collected %d times, and saw the samples up to step %d\n", b.collections.Load(), b.reported.Load())
	}
}
