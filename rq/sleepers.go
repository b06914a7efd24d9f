package rq

import "github.com/lagom-os/lagom/internal/abi"

// sleepers are the tasks that wait for a time. A decision wakes only a few, so the
// urgent ones are kept apart, and need not wait for a crowd that is due with them.
type sleepers struct {
	urgent, fair timeQueue
	firstDue     abi.Time // or Never
}

func (s *sleepers) init() {
	s.urgent.earliest, s.fair.earliest, s.firstDue = abi.Never, abi.Never, abi.Never
}

func (s *sleepers) len() int { return s.urgent.len + s.fair.len }

func (s *sleepers) insert(t *Task, due abi.Time) {
	t.sleepsIn = &s.urgent
	if t.IsFair() {
		t.sleepsIn = &s.fair
	}
	t.sleepsIn.insert(t, due)
	s.firstDue = min(s.firstDue, due)
}

func (s *sleepers) remove(t *Task) {
	t.sleepsIn.remove(t)
	s.firstDue = min(s.urgent.earliest, s.fair.earliest)
}

// refile moves t, if it is a timed sleeper, to the queue that suits its new settings.
func (s *sleepers) refile(t *Task) {
	if t.timed.queued() {
		s.remove(t)
		s.insert(t, t.timed.at)
	}
}

// next returns the sleeper to wake first. At least one must be due.
func (s *sleepers) next(now abi.Time) *Task {
	if s.urgent.earliest <= now {
		return s.urgent.first
	}
	return s.fair.first
}
