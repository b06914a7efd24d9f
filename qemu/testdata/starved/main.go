//go:build linux

// Starved times SIGSTOP and SIGKILL for a small program, under each setting that can
// starve it and beside each kind of rival. It fails if either takes over 100 ms. It needs
// one CPU, so that the program has nowhere else to go.
package main

import (
	"fmt"
	"log"
	"os"
	"runtime/debug"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/qemu/testdata/limits/guest"
)

const limit = 100 * time.Millisecond

// A setting is how some tasks are scheduled.
type setting struct {
	name  string
	attr  unix.SchedAttr
	group string
	count int // of rivals
}

func fifo(priority uint32) unix.SchedAttr {
	return unix.SchedAttr{Policy: unix.SCHED_FIFO, Priority: priority}
}

func deadline(runtime, period time.Duration) unix.SchedAttr {
	return unix.SchedAttr{Policy: unix.SCHED_DEADLINE, Runtime: uint64(runtime), Deadline: uint64(period), Flags: unix.SCHED_FLAG_RESET_ON_FORK}
}

var victims = []setting{
	{name: "nice 19", attr: unix.SchedAttr{Nice: 19}},
	{name: "IDLE", attr: unix.SchedAttr{Policy: unix.SCHED_IDLE}},
	{name: "FIFO 10", attr: fifo(10)},
	{name: "DEADLINE", attr: deadline(time.Millisecond, 4*time.Second)},
	{name: "a quota", group: "slow"},
}

var rivals = []setting{
	{name: "8 at nice -20", attr: unix.SchedAttr{Nice: -20}, count: 8},
	{name: "FIFO 98", attr: fifo(98), count: 1},
	{name: "DEADLINE", attr: deadline(10*time.Millisecond, 50*time.Millisecond), count: 4},
}

func main() {
	if len(os.Args) > 1 {
		//lint:ignore SA5002 spinning is its job
		for {
		}
	}
	// This program keeps the time, so it must not be starved itself.
	debug.SetGCPercent(-1)
	setting{attr: fifo(99)}.giveTo(threadsOf(os.Getpid())...)
	guest.Check(abi.Call(&abi.Tune{SetReserve: true, Reserve: abi.Reserve{Runtime: -1, Period: time.Second}}))
	slow, _ := abi.GroupPathOf("slow")
	guest.Check(abi.Call(&abi.Group{Action: abi.CreateGroup, Path: slow,
		Settings: abi.GroupSettings{Weight: abi.DefaultGroupWeight, Quota: time.Millisecond, Period: time.Second}}))

	for _, rival := range rivals {
		for _, victim := range victims {
			stop, kill := trial(victim, rival)
			fmt.Printf("%s beside %s: stopped in %v, killed in %v\n", victim.name, rival.name, stop.Round(time.Millisecond), kill.Round(time.Millisecond))
		}
	}
}

func trial(victim, rival setting) (stop, kill time.Duration) {
	pid := guest.Must(guest.Spawn(guest.Command("starved", "spin"), abi.Spawn{Stopped: true}))
	setting{}.giveTo(threadsOf(pid)...)
	guest.Check(unix.Kill(pid, unix.SIGCONT))
	time.Sleep(30 * time.Millisecond)
	threads := threadsOf(pid) // which is slow enough to spoil the figures, if it were polled
	victim.giveTo(threads...)
	spinners := make([]abi.Spin, rival.count)
	for i := range spinners {
		spinners[i].Affinity = abi.AnyCPU
		guest.Check(abi.Call(&spinners[i]))
		rival.giveTo(abi.Task{ID: spinners[i].ID})
	}
	time.Sleep(5 * time.Millisecond)

	stop = timeSignal(pid, unix.SIGSTOP, func() bool {
		return !slices.ContainsFunc(threads, func(t abi.Task) bool {
			guest.Check(abi.Call(&t))
			return t.State != abi.Stopped
		})
	})
	guest.Check(unix.Kill(pid, unix.SIGCONT))
	time.Sleep(5 * time.Millisecond)
	kill = timeSignal(pid, unix.SIGKILL, func() bool { return guest.Must(unix.Wait4(pid, nil, unix.WNOHANG, nil)) == pid })
	for _, s := range spinners {
		timeSignal(int(s.ID), unix.SIGKILL, func() bool { return unix.Kill(int(s.ID), 0) != nil })
	}
	return stop, kill
}

func timeSignal(id int, signal unix.Signal, done func() bool) time.Duration {
	start := time.Now()
	guest.Check(unix.Kill(id, signal))
	guest.Await(func() bool { return done() || time.Since(start) > limit })
	took := time.Since(start)
	if took > limit {
		log.Fatalf("%s took over %v", unix.SignalName(signal), limit)
	}
	return took
}

func (s setting) giveTo(tasks ...abi.Task) {
	path, _ := abi.GroupPathOf(s.group)
	for _, t := range tasks {
		guest.Check(abi.Call(&abi.Move{Task: t.ID, Path: path}))
		guest.Check(unix.SchedSetAttr(int(t.ID), &s.attr, 0))
	}
}

func threadsOf(pid int) (threads []abi.Task) {
	for list := new(abi.Tasks); ; {
		guest.Check(abi.Call(list))
		if list.Count == 0 {
			return slices.DeleteFunc(threads, func(t abi.Task) bool { return int(t.Program) != pid })
		}
		threads = append(threads, list.Batch[:list.Count]...)
	}
}
