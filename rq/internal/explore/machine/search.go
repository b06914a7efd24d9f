// Package machine is a multiprocessor that runs a small case in every order.
// It stands in for sync/atomic and for arch, so the code under test is unchanged.
//
// The search is depth first, and reaches a state by replaying the choices that
// led to it. Two things keep it small. It never goes on from a state that it has
// seen, and it lets CPUs change places only before an access that can conflict.
package machine

import (
	"fmt"
	"hash/maphash"
	"time"
	"unsafe"
)

// A Case is a machine and what to run on it.
type Case struct {
	CPUs   int
	Memory []byte // all that the CPUs share
	// Boot resets Memory, and gives each CPU its first Context. They run in one
	// fixed order until all are quiet, and then the race begins.
	Boot      func()
	Interrupt func(timer bool)
	Tidy      func()       // clears whatever in Memory decides nothing
	Check     func() error // is called once no CPU has anything left to do
	Name      func(address uintptr) string

	Jump        time.Duration // the clock stands still, but for one jump at any moment
	DelayStores bool
	// Bound is how often a schedule may pass over a CPU that could go on, or put
	// off an interrupt that it could take.
	Bound int
}

// Unbounded is the Bound of an exhaustive search.
const Unbounded = -1

// A Result is what a search found.
type Result struct {
	States, Schedules int
	Failure           error
	Schedule          []string // that led to it
}

// A choice is a point where a schedule could have gone in several ways.
type choice struct{ taken, ways int }

// A sharing holds the CPUs that have used, and that have written, one word.
type sharing struct{ users, writers uint8 }

var search struct {
	Case
	path    []choice
	seen    map[uint64]int // for each state, the most of the Bound that was left in it
	assumed []sharing      // by this round
	learned []sharing
}

var seed = maphash.MakeSeed()

// Explore searches c's schedules until one fails. Lower bounds go first, so a
// failure comes with a simple schedule.
func Explore(c Case) (r Result) {
	search.Case = c
	search.learned = make([]sharing, len(c.Memory)/4)
	search.assumed = make([]sharing, len(c.Memory)/4)
	for bound := 0; bound <= 2 && bound != c.Bound; bound++ {
		r = settle(bound)
		if r.Failure != nil {
			return r
		}
	}
	return settle(c.Bound)
}

// settle repeats a round until it finds no sharing that it did not assume.
func settle(bound int) Result {
	search.Bound = bound
	for {
		copy(search.assumed, search.learned)
		r, same := round(), true
		for i, s := range search.learned {
			same = same && s == search.assumed[i]
		}
		if same || r.Failure != nil {
			return r
		}
	}
}

func round() (r Result) {
	search.path, search.seen = nil, map[uint64]int{}
	for more := true; more; more = backtrack() {
		r.Schedules++
		execute(false)
		if failure := run.failure; failure != nil {
			search.seen = map[uint64]int{}
			execute(true) // again, for the log
			if run.failure == nil {
				failure = fmt.Errorf("%w, but not when the schedule was replayed", failure)
			}
			return Result{Failure: failure, Schedule: run.log}
		}
	}
	r.States = len(search.seen)
	return r
}

// backtrack moves the path on to the next schedule, and reports whether there is one.
func backtrack() bool {
	for last := len(search.path) - 1; last >= 0; last-- {
		if c := &search.path[last]; c.taken+1 < c.ways {
			c.taken++
			search.path = search.path[:last+1]
			return true
		}
	}
	return false
}

// A question is what a choice is about.
type question uint8

const (
	whoIsNext      question = iota // the running CPU cannot go on, so any answer is free
	whetherToGoOn                  // any answer but 0 counts against the Bound
	whetherToDefer                 // an interrupt; likewise
	whichInterrupt                 // likewise
)

// choose returns one of so many ways, and in some later schedule each of the others.
func choose(q question, ways int) int {
	if !run.racing || ways == 1 || q != whoIsNext && run.left == 0 {
		return 0
	}
	if run.depth == len(search.path) {
		state := fingerprint(q)
		if left, ok := search.seen[state]; ok && left >= run.left {
			finish(nil)
		}
		search.seen[state] = run.left
		search.path = append(search.path, choice{0, ways})
	}
	c := search.path[run.depth]
	run.depth++
	if c.ways != ways {
		panic(fmt.Sprintf("a replay found %d ways where there were %d", ways, c.ways))
	}
	if c.taken != 0 && q != whoIsNext && run.left > 0 {
		run.left--
	}
	return c.taken
}

// fingerprint hashes the state. A Context's history stands for its stack.
func fingerprint(q question) uint64 {
	search.Tidy()
	h := mix(maphash.Bytes(seed, search.Memory), uint64(run.now))
	if q > whetherToGoOn || q == whetherToGoOn && search.Bound != Unbounded {
		h = mix(mix(h, uint64(q)), uint64(run.cpu.ID))
	}
	for i := range search.CPUs {
		for _, s := range buffers[i] {
			h = mix(mix(h, uint64(uintptr(s.word))), s.value)
		}
		h = mix(h, maphash.Comparable(seed, run.cpus[i]))
	}
	return h
}

func mix(h, v uint64) uint64 {
	h = (h ^ v) * 0x9e3779b97f4a7c15
	return (h^h>>32)*0xd6e8feb86659fd93 + 1
}

// conflicts reports whether the order of this access and another CPU's can matter.
func conflicts(word unsafe.Pointer, write bool) bool {
	if !run.racing {
		return false
	}
	i, self := (uintptr(word)-uintptr(unsafe.Pointer(&search.Memory[0])))/4, uint8(1)<<run.cpu.ID
	search.learned[i].users |= self
	if !write {
		return search.assumed[i].writers&^self != 0
	}
	search.learned[i].writers |= self
	return search.assumed[i].users&^self != 0
}
