// Package job tracks the pipelines that the shell has started, from their start
// until the user has been told of their end. Each stage of one is a process.
//
// A job's state is kept three times, because three parties learn of a change at
// different moments. When "nap 1 &" exits:
//
//  1. SIGCHLD calls Collect, which reaps it and records that in latest.
//  2. Before the next command, Update copies latest to State. A command thus
//     sees no change that it did not ask for.
//  3. The shell prints "[1] Done", and MarkReported copies State to Reported. The job
//     leaves the table, but wait can still ask for its status.
package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/exit"
	"github.com/lagom-os/lagom/shell/internal/sys"
)

// A Job is a pipeline, perhaps of one stage.
type Job struct {
	Number   int
	PID      abi.TaskID // of the last stage that started
	Command  string
	Stdin    sys.Pipe       // nil with -c, and while it is in the foreground
	State    sys.WaitStatus // as of the table's last update
	Reported sys.WaitStatus // as the user knows it

	// MayCatch is set if a stage is more than one of the shell's own commands, which catch no signal.
	MayCatch bool
	// Inherited marks, in a subshell, a job of the parent's. It can be named, but not waited for.
	Inherited bool

	stages []*stage // guarded by the table's mu
}

// Name returns the job as it is typed, such as %1.
func (j *Job) Name() string { return fmt.Sprintf("%%%d", j.Number) }

func (j *Job) String() string { return fmt.Sprintf("[%d] %v  %s", j.Number, j.State, j.Command) }

// Tidy closes the job's pipe if it has ended.
func (j *Job) Tidy() {
	if j.State.Ended() && j.Stdin != nil {
		j.Stdin.Close()
		j.Stdin = nil
	}
}

const (
	// MaxPast is how many jobs wait can still ask about, once their end has been reported.
	MaxPast = 32
	// MaxListed is the number of jobs beyond which those that have ended count as reported.
	// Only a script that starts jobs for ever, and never waits, has so many.
	MaxListed = 2 * abi.MaxPrograms
)

// A Table holds the jobs. It belongs to the goroutine that runs commands,
// except for Collect, Signal, Kill, Close, Closed and Live, which any may call.
type Table struct {
	kernel  sys.Kernel
	changed chan struct{} // full if Collect has found something
	past    []*Job
	// Nested is set in a shell that is itself a stage of another's job. Its children stay
	// in its process group, and so stop and continue with it.
	Nested bool

	mu       sync.Mutex // for changing list, and for others to read it
	list     []*Job     // the one started or stopped last is last
	closedBy sys.Signal
}

// NewTable returns a table with no jobs.
func NewTable(k sys.Kernel) *Table { return &Table{kernel: k, changed: make(chan struct{}, 1)} }

// Start starts a job's next stage. The first lists the job.
func (t *Table) Start(j *Job, command *abi.Command, streams sys.Streams, stopped bool) (abi.TaskID, error) {
	t.makeRoom()
	t.mu.Lock() // so that Collect cannot see it end before it is listed
	defer t.mu.Unlock()
	if t.closedBy != 0 {
		return 0, context.Canceled
	}
	pid, err := t.kernel.Spawn(command, streams, sys.SpawnOptions{Stopped: stopped, Joins: t.Nested})
	if err != nil {
		return 0, err
	}
	j.stages = append(j.stages, &stage{pid: pid, isShell: command.Path == t.kernel.Self()})
	if j.PID == 0 {
		j.Number = 1
		for _, other := range t.list {
			j.Number = max(j.Number, other.Number+1)
		}
		t.list = append(t.list, j)
	}
	j.PID = pid
	return pid, nil
}

func (t *Table) makeRoom() {
	if len(t.list) < MaxListed {
		return
	}
	for _, j := range t.All() {
		if j.State.Ended() {
			t.MarkReported(j)
		}
	}
}

// Skip gives a job a stage that has ended without a process, as one that cannot start has.
func (t *Table) Skip(j *Job, status exit.Status) {
	t.mu.Lock()
	defer t.mu.Unlock()
	j.stages = append(j.stages, &stage{latest: sys.WaitStatus{Phase: sys.Done, Code: status}})
}

// Discard kills the stage that was started last, which has not run yet, and forgets it.
func (t *Table) Discard(j *Job) {
	if t.Kill(j.PID, sys.SigKill) == nil {
		for t.Collect(); t.IsStage(j.PID); t.Collect() {
			<-t.changed
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	j.stages, j.PID = j.stages[:len(j.stages)-1], 0
	for _, s := range j.stages {
		j.PID = cmp.Or(s.pid, j.PID)
	}
	if j.PID == 0 {
		t.list = without(t.list, j)
	}
}

// Collect calls wait4 until no child has a change to report, and so reaps those that have ended.
func (t *Table) Collect() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for pid, state := t.kernel.Collect(); pid != 0; pid, state = t.kernel.Collect() {
		if s := t.stageOf(pid); s != nil && !(t.Nested && state.Phase == sys.Stopped) {
			s.latest = state
		}
		select {
		case t.changed <- struct{}{}:
		default:
		}
	}
}

// Update brings every job's state up to date.
func (t *Table) Update() {
	t.Collect()
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, j := range slices.Clone(t.list) {
		latest := j.latest()
		if latest.Phase == sys.Stopped && j.State.Phase != sys.Stopped {
			t.list = append(without(t.list, j), j)
		}
		j.State = latest
		if j.State.Phase == sys.Running {
			j.Reported = j.State // nobody needs telling, but the next stop must be reported
		}
		j.Tidy()
	}
}

func without(jobs []*Job, j *Job) []*Job {
	return slices.DeleteFunc(jobs, func(other *Job) bool { return other == j })
}

// Await waits until a job has ended or stopped.
func (t *Table) Await(ctx context.Context, j *Job) error {
	if err := j.CheckOwn(); err != nil {
		return err
	}
	for t.Update(); j.State.Phase == sys.Running; t.Update() {
		select {
		case <-t.changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// MarkReported notes that the user knows a job's state, and retires it if that is its end.
func (t *Table) MarkReported(j *Job) {
	if j.Reported == j.State {
		return
	}
	j.Reported = j.State
	if j.State.Ended() {
		t.past = slices.Insert(t.past[:min(len(t.past), MaxPast-1)], 0, j)
		t.mu.Lock()
		defer t.mu.Unlock()
		t.list = without(t.list, j)
	}
}

// All returns the jobs by number.
func (t *Table) All() []*Job {
	return slices.SortedFunc(slices.Values(t.list), func(a, b *Job) int { return a.Number - b.Number })
}

// Names returns the names of the jobs that have not ended.
func (t *Table) Names() []string {
	var names []string
	for _, j := range t.All() {
		if !j.State.Ended() {
			names = append(names, j.Name())
		}
	}
	return names
}

// newest returns the last job that matches, or nil.
func (t *Table) newest(matches func(*Job) bool) *Job {
	for _, j := range slices.Backward(t.list) {
		if matches(j) {
			return j
		}
	}
	return nil
}

// Current names the job that was stopped last or, if none is stopped, started last.
const Current = "%%"

// Find returns the job that word names by number or pid, though it may have ended.
func (t *Table) Find(word string) (*Job, error) {
	named := func(j *Job) bool { return word == j.Name() || word == fmt.Sprint(j.PID) }
	j := t.newest(named)
	if word == Current {
		j = cmp.Or(
			t.newest(func(j *Job) bool { return j.State.Phase == sys.Stopped }),
			t.newest(func(j *Job) bool { return j.State.Phase == sys.Running }),
		)
	} else if i := slices.IndexFunc(t.past, named); j == nil && i >= 0 {
		j = t.past[i]
	}
	if j != nil {
		return j, nil
	}
	if names := t.Names(); len(names) > 0 {
		return nil, fmt.Errorf("no job is %q; the jobs are %s", word, strings.Join(names, ", "))
	}
	return nil, errors.New("there are no jobs")
}

// FindLive is find for a job that has not ended.
func (t *Table) FindLive(word string) (*Job, error) {
	j, err := t.Find(word)
	if err == nil && j.State.Ended() {
		return nil, fmt.Errorf("job %s (%s) has ended", j.Name(), j.Command)
	}
	return j, err
}

// Close keeps further jobs from starting, because of a signal.
func (t *Table) Close(sig sys.Signal) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closedBy = sig
}

// Closed returns the signal that Close was given, or 0.
func (t *Table) Closed() sys.Signal {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.closedBy
}

// Live returns the jobs that have not ended.
func (t *Table) Live() []*Job {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(t.list), func(j *Job) bool { return j.Inherited || j.latest().Ended() })
}
