// Latency measures how late a thread wakes when it shares a CPU with threads
// that never sleep. It runs on Linux too:
//
//	lagom run ./examples/latency
//	go run ./examples/latency
package main

import (
	"flag"
	"fmt"
	"log"
	"slices"
	"sync/atomic"
	"time"

	"github.com/lagom-os/lagom/sched"
)

const (
	period   = 2300 * time.Microsecond // out of step with the spinners' slices
	spinners = 2
)

var samples = flag.Int("n", 300, "the `number` of wake-ups for each row")

func main() {
	log.SetFlags(0)
	flag.Parse()
	if *samples < 1 {
		log.Fatal("-n must be at least 1")
	}
	cpus, err := sched.AllowedCPUs()
	check(err)
	cpu := cpus[len(cpus)-1:]

	fmt.Printf("%-28s %10s %10s %10s\n", "lateness", "p50", "p99", "max")
	measure("time.Sleep, alone", func(t time.Time) error { time.Sleep(time.Until(t)); return nil }, cpu)
	measure("SleepUntil, alone", sched.SleepUntil, cpu)

	var stop atomic.Bool
	defer stop.Store(true)
	for range spinners {
		_, err := sched.Go(func() {
			for !stop.Load() {
			}
		}, cpu)
		check(err)
	}
	measure("beside spinners", sched.SleepUntil, cpu)
	measure("beside spinners, short slice", sched.SleepUntil, cpu, sched.MinSlice)
}

// measure prints how late a thread with the given settings wakes.
func measure(name string, sleepUntil func(time.Time) error, settings ...sched.Setting) {
	late := make([]time.Duration, *samples)
	err := sched.Run(func() {
		for i := range late {
			due := time.Now().Add(period)
			check(sleepUntil(due))
			late[i] = time.Since(due).Round(time.Microsecond)
		}
	}, settings...)
	if err != nil {
		fmt.Printf("%-28s %v\n", name, err)
		return
	}
	slices.Sort(late)
	fmt.Printf("%-28s %10v %10v %10v\n", name, late[len(late)/2], late[len(late)*99/100], late[len(late)-1])
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
