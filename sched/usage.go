package sched

import (
	"runtime"
	"sync"
	"time"
)

// Usage is what the kernel has counted for a thread. Time in neither field was
// spent asleep, which includes waiting in Go's own scheduler.
type Usage struct {
	OnCPU   time.Duration // running, in the program or in the kernel
	Waiting time.Duration // ready to run, while another thread had the CPU
}

// Sub returns what was used between an earlier reading and u.
func (u Usage) Sub(earlier Usage) Usage {
	return Usage{OnCPU: u.OnCPU - earlier.OnCPU, Waiting: u.Waiting - earlier.Waiting}
}

// ThreadUsage returns the calling thread's totals. Subtract two readings made
// under [Run] or [Go]; an ordinary goroutine may change threads between them.
//
// Linux counts a wait when it ends, and shows it in /proc if it was built with
// CONFIG_SCHED_INFO. Without those the error is [errors.ErrUnsupported].
func ThreadUsage() (Usage, error) {
	runtime.LockOSThread() // or the thread could end before it is read
	defer runtime.UnlockOSThread()
	u, err := usageOf(threadID())
	return u, named(err)
}

// Usage returns what the thread has used since its function began, or in all
// once that has ended. Its errors are [ThreadUsage]'s.
func (t *Thread) Usage() (Usage, error) {
	u, err := t.meter.read()
	return u, named(err)
}

// A meter measures a thread from start to stop, and keeps the answer.
type meter struct {
	lock   sync.Mutex // the thread cannot end while it is held
	thread ThreadID   // 0 once stopped
	before Usage      // the runtime may have used the thread already
	total  Usage
	err    error
}

func (m *meter) start(thread ThreadID) {
	m.thread = thread
	m.before, m.err = usageOf(thread)
}

func (m *meter) stop() {
	m.lock.Lock()
	defer m.lock.Unlock()
	if m.err == nil {
		m.total, m.err = m.measure()
	}
	m.thread = 0
}

func (m *meter) read() (Usage, error) {
	m.lock.Lock()
	defer m.lock.Unlock()
	if m.thread == 0 || m.err != nil {
		return m.total, m.err
	}
	return m.measure()
}

func (m *meter) measure() (Usage, error) {
	now, err := usageOf(m.thread)
	if err != nil {
		return Usage{}, err
	}
	return now.Sub(m.before), nil
}
