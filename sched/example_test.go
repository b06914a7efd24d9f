package sched_test

import (
	"crypto/sha256"
	"fmt"
	"log"
	"time"

	"github.com/lagom-os/lagom/sched"
)

// Background work that gives way to everything else.
func ExampleRun() {
	var sum [sha256.Size]byte
	err := sched.Run(func() { sum = sha256.Sum256(make([]byte, 1<<20)) }, sched.Nice(19))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%x\n", sum[:4])
}

// A job on the last CPU, and what it cost.
func ExampleGo() {
	cpus, err := sched.AllowedCPUs()
	if err != nil {
		log.Fatal(err)
	}
	job, err := sched.Go(func() { sha256.Sum256(make([]byte, 1<<20)) }, cpus[len(cpus)-1:], sched.Nice(5))
	if err != nil {
		log.Fatal(err)
	}
	job.Wait()
	used, err := job.Usage()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("ran for", used.OnCPU, "and waited for", used.Waiting)
}

// A value out of range is an error, and the function does not run.
func ExampleNice() {
	fmt.Println(sched.Run(func() { fmt.Println("running") }, sched.Nice(20)))
	// Output: sched: nice 20 is out of range: want -20 to 19
}

// A 2 kHz loop that does not drift.
func ExampleSleepUntil() {
	const period = 500 * time.Microsecond
	err := sched.Run(func() {
		due := time.Now()
		for range 10 {
			due = due.Add(period)
			if err := sched.SleepUntil(due); err != nil {
				log.Fatal(err)
			}
			fmt.Println("late by", time.Since(due))
		}
	}, sched.Slice(100*time.Microsecond))
	if err != nil {
		log.Fatal(err)
	}
}
