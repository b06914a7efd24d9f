// This program explores the scenarios whose names match, and prints a line for
// each. For one that fails it prints the schedule too.
package main

import (
	"errors"
	"flag"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unsafe"

	"github.com/lagom-os/lagom/rq"
	"github.com/lagom-os/lagom/rq/internal/explore/machine"
)

func main() {
	machine.Admit = admit
	match := flag.String("run", "", "a regular expression for the scenarios")
	delay := flag.Bool("delay", false, "delay stores")
	bound := flag.Int("bound", machine.Unbounded, "preemptions in a schedule; -1 for any number")
	flag.Parse()
	for _, s := range scenarios {
		if !regexp.MustCompile(*match).MatchString(s.name) {
			continue
		}
		c := machine.Case{
			CPUs: s.cpus, Memory: memory(), Boot: s.boot, Interrupt: onInterrupt, Tidy: s.tidy, Check: s.check, Name: s.nameOf,
			DelayStores: *delay, Bound: *bound,
		}
		if s.timed {
			c.Jump = jump
		}
		r := machine.Explore(c)
		if r.Failure != nil {
			fmt.Printf("%s\n%s FAILS: %v\n", strings.Join(r.Schedule, "\n"), s.name, r.Failure)
			continue
		}
		fmt.Printf("%-20s %9d states %9d schedules\n", s.name, r.States, r.Schedules)
	}
}

func memory() []byte { return bytesOf(&world) }

func bytesOf[T any](v *T) []byte { return unsafe.Slice((*byte)(unsafe.Pointer(v)), unsafe.Sizeof(*v)) }

func (s *scenario) tidy() {
	for id := range s.cpus {
		cpus[id].queue.ClearCounters()
		cpus[id].idle.sched.ClearCounters()
	}
	for i := range s.tasks {
		world.tasks[i].sched.ClearCounters()
	}
}

// check says what is wrong with a machine that has become quiet.
func (s *scenario) check() error {
	var alive []*rq.Task
	for i, r := range s.tasks {
		if t := &world.tasks[i]; t.sched.RunState() != rq.Dead {
			if err := s.checkTask(t); err != nil {
				return fmt.Errorf("%s %w", r.name, err)
			}
			alive = append(alive, &t.sched)
		}
	}
	for id := range s.cpus {
		c := &cpus[id]
		if c.queue.HasWoken() || c.call.Load() && c.idle.sched.Wants() == 0 {
			return fmt.Errorf("cpu%d has missed a wake-up", id)
		}
		alive = append(alive, &c.idle.sched)
	}
	for _, w := range world.watchers {
		if w.entry.link.Listed() && !w.told {
			return errors.New("a watcher has missed its event")
		}
	}
	if !world.space.Table.Mapped.Load() && staleTLB() {
		return errStaleTLB
	}
	return world.scheduler.Check(alive, nil)
}

var errStaleTLB = errors.New("a TLB holds a page that is unmapped")

func staleTLB() bool {
	return slices.ContainsFunc(cpus[:], func(c cpu) bool { return c.hardware != nil && c.hardware.Remembers })
}

func (s *scenario) checkTask(t *Task) error {
	if state := t.sched.RunState(); state == rq.Sleeping || state == rq.Waking || !t.sched.Enqueued() {
		return fmt.Errorf("is lost: it is %v, and on no queue", state)
	}
	if t.sched.HasInherited() && t.FirstDonor() == nil {
		return errors.New("keeps what it inherited")
	}
	if !t.sched.MayStay() {
		return errors.New("is on a CPU that it may not use")
	}
	if t.SignalPending() && t.sched.Wants() == 0 {
		return errors.New("runs on, though it is interrupted")
	}
	for id := range (t.sched.Wants() & world.scheduler.Online()).All() {
		if t.sched.Level() > cpus[id].queue.Serves() {
			return fmt.Errorf("waits while cpu%d idles, or runs something lower", id)
		}
	}
	blocker := cpus[t.sched.CPU()].queue.Current()
	for id := range (blocker.View().MayUse & world.scheduler.Online()).All() {
		if t.sched.Wants() != 0 && min(t.sched.Level(), blocker.Level()) > cpus[id].queue.Serves() {
			return fmt.Errorf("waits behind a task that could run on cpu%d", id)
		}
	}
	return nil
}

// nameOf describes an address in the world. Anything else is a number.
func (s *scenario) nameOf(address uintptr) string {
	for i, r := range s.tasks {
		if name, ok := fieldAt(reflect.ValueOf(&world.tasks[i]).Elem(), address); ok {
			return r.name + name
		}
	}
	if name, ok := fieldAt(reflect.ValueOf(&world).Elem(), address); ok {
		return name[1:]
	}
	return fmt.Sprint(int(address))
}

// fieldAt returns the path to what v holds at the address.
func fieldAt(v reflect.Value, address uintptr) (path string, ok bool) {
	offset := address - v.UnsafeAddr()
	switch t := v.Type(); {
	case offset >= t.Size():
		return "", false
	case offset == 0 && (t.Size() <= 8 || t == reflect.TypeFor[rq.Task]() || t == reflect.TypeFor[rq.Queue]()):
	case t.Kind() == reflect.Array:
		i := int(offset / t.Elem().Size())
		path, _ = fieldAt(v.Index(i), address)
		return fmt.Sprintf("[%d]%s", i, path), true
	case t.Kind() == reflect.Struct:
		for i := range t.NumField() {
			if path, ok := fieldAt(v.Field(i), address); ok {
				return "." + t.Field(i).Name + path, true
			}
		}
	}
	return "", true
}
