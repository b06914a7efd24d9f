package job

import (
	"errors"
	"slices"
	"syscall"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/sys"
)

// A stage is one process of a job. Unless the shell is nested, it leads a process group,
// which holds the programs that it starts.
type stage struct {
	pid     abi.TaskID // 0 if it never started
	isShell bool
	latest  sys.WaitStatus
}

// latest sums up the stages. A job runs while any stage does, and ends as its last stage did.
func (j *Job) latest() sys.WaitStatus {
	sum := j.stages[len(j.stages)-1].latest
	for _, s := range j.stages {
		if s.latest.Phase == sys.Running || s.latest.Phase == sys.Stopped && sum.Ended() {
			sum = s.latest
		}
	}
	return sum
}

// stageOf returns the stage with this pid that has not ended, or nil. The caller holds mu.
func (t *Table) stageOf(pid abi.TaskID) *stage {
	for _, j := range t.list {
		for _, s := range j.stages {
			if s.pid == pid && !s.latest.Ended() {
				return s
			}
		}
	}
	return nil
}

// IsStage reports whether pid is a job's, and has not ended.
func (t *Table) IsStage(pid abi.TaskID) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.stageOf(pid) != nil
}

// Processes returns a job's stages that have not ended, in order.
func (t *Table) Processes(j *Job) (pids []abi.TaskID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range j.stages {
		if !s.latest.Ended() {
			pids = append(pids, s.pid)
		}
	}
	return pids
}

// DiedOf reports whether a signal has ended any of a job's stages.
func (t *Table) DiedOf(j *Job, sig sys.Signal) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.ContainsFunc(j.stages, func(s *stage) bool { return s.latest == sys.WaitStatus{Phase: sys.Killed, Signal: sig} })
}

// Signal signals all of a job, except the stages that have ended, whose pids may be others'.
// The last goes first, or it might take the end of the one before for the end of its input.
func (t *Table) Signal(j *Job, sig sys.Signal) (err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range slices.Backward(j.stages) {
		if !s.latest.Ended() {
			err = errors.Join(err, t.kill(s.pid, sig, true))
		}
	}
	return err
}

// Kill signals one task, which need not be a job's.
func (t *Table) Kill(id abi.TaskID, sig sys.Signal) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.kill(id, sig, false)
}

// KillGroup signals a stage, and the programs that it has started.
func (t *Table) KillGroup(pid abi.TaskID, sig sys.Signal) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.kill(pid, sig, true)
}

// kill treats a shell as one with its programs. It passes signals on to them, so that
// none is lost on a program that is just starting, but it cannot pass on a stop.
func (t *Table) kill(id abi.TaskID, sig sys.Signal, group bool) error {
	if s := t.stageOf(id); s != nil && s.isShell {
		group = sig.Stops() || sig == sys.SigCont
	}
	if !group {
		return t.kernel.Kill(id, sig)
	}
	if err := t.kernel.KillGroup(id, sig); err != syscall.ESRCH {
		return err
	}
	// It leads no group, as no stage of a nested shell does.
	descendants := t.kernel.Descendants(id)
	err := t.kernel.Kill(id, sig)
	for _, pid := range descendants {
		_ = t.kernel.Kill(pid, sig) // it may have ended with its parent
	}
	return err
}
