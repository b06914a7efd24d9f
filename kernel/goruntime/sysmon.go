//go:build linux

package goruntime

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/proc"
	"github.com/lagom-os/lagom/rq"
)

// Sysmon is the runtime's monitor thread. It preempts goroutines that run long, takes Ps
// from threads that are blocked, and polls the network if nobody else has. It sleeps in two ways:
//
//   - While the program is at work, for 20 µs to 10 ms at a time. The kernel then keeps
//     watch in its name, and at its expense: see watch.go.
//   - While the program is idle, on a futex, until the next timer. It would then wake for every
//     timer, and nearly always find the program idle again. So the kernel lets it doze on
//     for as long as that is so.

// longestDoze is as long as sysmon ever asks for. It has a collection to force now and then.
const longestDoze = time.Minute

var (
	sysmonSleep = kernel.Reason{Name: "sleep", State: abi.Sleeping}
	sysmonDoze  = kernel.Reason{Name: "futex", State: abi.Sleeping}
)

// Sleep is t.SleepUntil, for a call that gave a length of time.
func Sleep(t *proc.Thread, until abi.Time) unix.Errno {
	if r := runtimeOf(t); r != nil && r.alarm.isFor(t) {
		return r.keepWatch(t, until)
	} else if r == nil && t.Uneven() && t.IsFair() {
		if err := lendWhileAsleep(t, until); err != 0 {
			return err
		}
	}
	return t.SleepUntil(until)
}

// shortestSleep is how long sysmon sleeps, whatever it asks for, unless a P is held by a thread that is blocked. That is
// all that its shortest sleeps are for, and they would take much of a slow CPU.
const shortestSleep = 200 * time.Microsecond

// keepWatch is sysmon's sleep. It ends early if there is something that only sysmon can do.
func (r *Runtime) keepWatch(t *proc.Thread, until abi.Time) unix.Errno {
	markParked(t, true)
	defer markParked(t, false)
	began := kernel.Now()
	for now := began; ; {
		again, wantsSysmon := abi.Never, false
		if !options.ReadOnly {
			again, wantsSysmon = r.look(t, now)
		}
		r.choosePace(t, now)
		if wantsSysmon {
			return 0
		}
		if now == began && !options.ReadOnly && !r.watch.sawCall {
			until = max(until, now.Add(shortestSleep))
		}
		nap := proc.Nap{Reason: &sysmonSleep, Until: min(until, again)}
		if now == began && t.Uneven() && t.IsFair() {
			nap.Borrower = starvedOfTurns(t, r)
		}
		if nap.Borrower != 0 {
			nap.Until = min(nap.Until, now.Add(rq.TurnLength))
		}
		if t.Nap(nap) == kernel.ErrRestart {
			return unix.EINTR
		}
		now = max(kernel.Now(), began+1)
		if now > nap.Until && now.Since(nap.Until) > sysmonPeriod {
			r.slowUntil = now.Add(slowTime)
		}
		if now >= until {
			return 0
		}
	}
}

const (
	// promptSlice is so short that sysmon runs as soon as it wakes.
	promptSlice = 100 * time.Microsecond
	// slowTime is how long a machine counts as slow, after it has woken sysmon a whole period late.
	slowTime = 250 * time.Millisecond
)

// choosePace gives sysmon, which is t, a promptSlice while the program needs its preemptions. But not on a
// slow machine: an emulator that runs CPUs in turn pauses one at each of its timers, and with so
// many of those the program would get next to no time.
func (r *Runtime) choosePace(t *proc.Thread, now abi.Time) {
	prompt := now < r.watch.alertUntil && now >= r.slowUntil
	switch {
	case prompt && !r.prompt:
		t.SetOwnSlice(promptSlice)
	case !prompt && r.prompt:
		t.DropOwnSlice(promptSlice)
	}
	r.prompt = prompt
}

// look does what watch.go finds due, on behalf of t, which is sysmon. It returns when
// to look again, and whether sysmon must first go round its own loop.
func (r *Runtime) look(t *proc.Thread, now abi.Time) (again abi.Time, wantsSysmon bool) {
	if r.pollsForIdleP && t.CalledWake { // it has started an M, so a goroutine was waiting for that input
		r.alarm.losePatience()
	}
	r.pollsForIdleP = false

	w, input := &r.watch, r.alarm.input.Swap(false)
	neglected := r.alarm.inputNeglected(now, r.epoll.Load())
	w.begin(now, input)
	switch hasIdleP := r.idlePs() > 0; {
	case neglected && r.askForPoll(t):
		// An idle P does not mean that an M is polling. The M that last did may be running what it found.
		r.alarm.input.Store(input)
		r.pollsForIdleP, t.CalledWake = hasIdleP, false
		return abi.Never, true
	case hasIdleP:
		w.relax()
		return abi.Never, false
	}
	ps := r.allP()
	for i := range ps.count() {
		runner, seen := r.sightOf(ps.at(i))
		if seen.inCall && !t.SiblingSleeps(r.threadOf(runner)) {
			seen.running, seen.inCall = 0, false // it will be back in a moment
		}
		w.ps[i].noteSleepers(seen.running, r.wantsToRun)
		switch w.see(i, seen) {
		case preempt:
			t.RequestPreemption(r.threadOf(runner), uintptr(seen.running))
		case retake:
			wantsSysmon = true
		}
	}
	if w.stillAtIt || wantsSysmon {
		r.alarm.losePatience()
	}
	return w.end(), wantsSysmon
}

// doze is sysmon's wait on its futex, while the program is idle.
func (r *Runtime) doze(t *proc.Thread, address uintptr, expected uint32, timeOut time.Duration) unix.Errno {
	a, now := &r.alarm, kernel.Now()
	until := now.Add(timeOut)
	a.lock.Lock()
	a.dozingTo.Store(int64(until))
	a.set(min(until.Add(busyTime), a.due))
	a.lock.Unlock()

	nap := proc.Nap{Reason: &sysmonDoze, Until: now.Add(max(timeOut, longestDoze)), Futex: address, Expected: expected}
	err := t.Nap(nap)
	a.dozingTo.Store(0)
	if err == kernel.ErrRestart || err == unix.ETIMEDOUT && kernel.Now() < until {
		return unix.EINTR // and the runtime waits for the rest
	}
	return err
}
