package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/lagom-os/lagom/internal/abi"
)

// A job is a program that the shell has started.
type job struct {
	number  int
	pid     abi.TaskID
	command string
	stdin   pipe     // nil with -c, and while it is in the foreground
	state   jobState // as of the table's last update
	told    jobState // as the user knows it

	latest jobState // guarded by the table's mu
}

func (j *job) name() string { return fmt.Sprintf("%%%d", j.number) }

func (j *job) String() string { return fmt.Sprintf("[%d] %v  %s", j.number, j.state, j.command) }

// tidy closes the job's pipe if it has ended.
func (j *job) tidy() {
	if j.state.ended() && j.stdin != nil {
		j.stdin.Close()
		j.stdin = nil
	}
}

// maxPast is how many jobs wait can still ask about, once their end has been told.
const maxPast = 32

// A jobTable holds the jobs. It belongs to the goroutine that runs commands,
// but for collect, signal and the methods in relay.go, which any may call.
type jobTable struct {
	kernel  kernel
	changed chan struct{} // full if collect has found something
	past    []*job

	mu       sync.Mutex // for changing list, and for others to read it
	list     []*job     // the one started or stopped last is last
	closedBy signalNumber
}

func newJobTable(k kernel) *jobTable { return &jobTable{kernel: k, changed: make(chan struct{}, 1)} }

// start starts a program as a job.
func (t *jobTable) start(command *abi.Command, stdin descriptor, stopped bool) (*job, error) {
	t.mu.Lock() // so that collect cannot see it end before it is listed
	defer t.mu.Unlock()
	if t.closedBy != 0 {
		return nil, context.Canceled
	}
	pid, err := t.kernel.Spawn(command, stdin, stopped)
	if err != nil {
		return nil, err
	}
	j := &job{number: 1, pid: pid}
	for _, other := range t.list {
		j.number = max(j.number, other.number+1)
	}
	t.list = append(t.list, j)
	return j, nil
}

// discard kills a job that has not run yet, and forgets it.
func (t *jobTable) discard(j *job) {
	if t.signal(j, sigKill) == nil {
		_ = t.await(context.Background(), j) // which only cancelling can fail
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.list = without(t.list, j)
}

// collect takes the kernel's news of the jobs, which frees those that have ended.
func (t *jobTable) collect() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for pid, state := t.kernel.Collect(); pid != 0; pid, state = t.kernel.Collect() {
		for _, j := range t.list {
			if j.pid == pid && !j.latest.ended() {
				j.latest = state
			}
		}
		select {
		case t.changed <- struct{}{}:
		default:
		}
	}
}

// signal signals a job, unless it has ended and its pid may be another's.
func (t *jobTable) signal(j *job, sig signalNumber) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if j.latest.ended() {
		return nil
	}
	return t.kernel.Kill(j.pid, sig)
}

// update brings every job's state up to date.
func (t *jobTable) update() {
	t.collect()
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, j := range slices.Clone(t.list) {
		if j.latest.phase == stopped && j.state.phase != stopped {
			t.list = append(without(t.list, j), j)
		}
		if j.state = j.latest; j.state.phase == running {
			j.told = j.state // nobody needs telling, but the next stop is news
		}
		j.tidy()
	}
}

func without(jobs []*job, j *job) []*job {
	return slices.DeleteFunc(jobs, func(other *job) bool { return other == j })
}

// await waits until a job has ended or stopped.
func (t *jobTable) await(ctx context.Context, j *job) error {
	for t.update(); j.state.phase == running; t.update() {
		select {
		case <-t.changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// markTold notes that the user knows a job's state, and retires it if that is its end.
func (t *jobTable) markTold(j *job) {
	if j.told == j.state {
		return
	}
	if j.told = j.state; j.state.ended() {
		t.past = slices.Insert(t.past[:min(len(t.past), maxPast-1)], 0, j)
		t.mu.Lock()
		defer t.mu.Unlock()
		t.list = without(t.list, j)
	}
}

// all returns the jobs by number.
func (t *jobTable) all() []*job {
	return slices.SortedFunc(slices.Values(t.list), func(a, b *job) int { return a.number - b.number })
}

// names returns the names of the jobs that have not ended.
func (t *jobTable) names() []string {
	var names []string
	for _, j := range t.all() {
		if !j.state.ended() {
			names = append(names, j.name())
		}
	}
	return names
}

// newest returns the last job that matches, or nil.
func (t *jobTable) newest(matches func(*job) bool) *job {
	for _, j := range slices.Backward(t.list) {
		if matches(j) {
			return j
		}
	}
	return nil
}

func (t *jobTable) byPID(pid abi.TaskID) *job {
	return t.newest(func(j *job) bool { return j.pid == pid && !j.state.ended() })
}

// currentJob names the job that was stopped last or, if none is stopped, started last.
const currentJob = "%%"

// find returns the job that word names by number or pid, though it may have ended.
func (t *jobTable) find(word string) (*job, error) {
	named := func(j *job) bool { return word == j.name() || word == fmt.Sprint(j.pid) }
	j := t.newest(named)
	if word == currentJob {
		j = cmp.Or(
			t.newest(func(j *job) bool { return j.state.phase == stopped }),
			t.newest(func(j *job) bool { return j.state.phase == running }),
		)
	} else if i := slices.IndexFunc(t.past, named); j == nil && i >= 0 {
		j = t.past[i]
	}
	if j != nil {
		return j, nil
	}
	if names := t.names(); len(names) > 0 {
		return nil, fmt.Errorf("no job is %q; the jobs are %s", word, strings.Join(names, ", "))
	}
	return nil, errors.New("there are no jobs")
}

// findLive is find for a job that has not ended.
func (t *jobTable) findLive(word string) (*job, error) {
	j, err := t.find(word)
	if err == nil && j.state.ended() {
		return nil, fmt.Errorf("job %s (%s) has ended", j.name(), j.command)
	}
	return j, err
}

// close keeps further jobs from starting, because of a signal.
func (t *jobTable) close(sig signalNumber) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closedBy = sig
}

// closed returns the signal that close was given, or 0.
func (t *jobTable) closed() signalNumber {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.closedBy
}

// live returns the jobs that have not ended.
func (t *jobTable) live() []*job {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(t.list), func(j *job) bool { return j.latest.ended() })
}
