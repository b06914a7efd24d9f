//go:build linux

package goruntime

import (
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

// A P looks at its timers only between goroutines, and at the network only when it has none
// left. So while every P is busy, a goroutine whose time or input has come waits until sysmon
// preempts another, 10 to 20 ms later. This file decides to have that done at once. It is pure:
// what was seen of each P goes in, and what to do and when to look again come out.
//
// A goroutine that is preempted goes to the back of the queue. So only a hog is: one that has
// been seen to run for a while without a break.
//
// A server has input waiting nearly all the time, and each of its goroutines may run for that long
// and then sleep. To look closely for every request could take half of its CPU. So only a hog that is still
// at it, and has not slept since it was last preempted, makes the kernel impatient about input.
//
// A timer is added with no system call. The kernel finds it when sysmon next goes to sleep, or by
// following up one that has fired, since the goroutine that this wakes is likely to add another.
// So the first of a series can be 10 ms late, and the rest are on time:
//
//	0 µs     the timer is due, and the hog runs on
//	25 µs    a look: preempt the hog. The P runs the timer, and its goroutine sleeps again
//	75 µs    a follow-up: the hog is back, and there is a new timer. Look again when that is due

const (
	// hogTime is how long a goroutine must run to count as a hog.
	hogTime = 400 * time.Microsecond
	// firstFollowUp is the time from an event to the next look. Each later one waits twice as long,
	// up to longestFollowUp. They end after a sysmonPeriod with no news.
	firstFollowUp   = 50 * time.Microsecond
	longestFollowUp = 800 * time.Microsecond
	// sysmonPeriod is the longest that sysmon sleeps while the program is busy.
	sysmonPeriod = 10 * time.Millisecond
	// maxRepeats bounds the preemptions for one timer, after the first.
	maxRepeats = 3
	// A program that has needed no preemption for this long gets no follow-ups, and one look in each sysmonPeriod.
	alertTime = time.Second
	// denseTimers is the spacing below which timers come too thick and fast to be served singly.
	denseTimers = 100 * time.Microsecond
)

// A sight is what one look shows of a P that is in use.
type sight struct {
	running g      // or 0, if the P is between goroutines
	inCall  bool   // that goroutine is in a system call
	tick    uint32 // counts the goroutines that the P has taken from a queue
	hasNext bool   // a goroutine has been made ready, and is next in line
	timer   abi.Time
}

// An action is what is to be done about a P.
type action uint8

const (
	leave   action = iota
	preempt        // its goroutine
	retake         // its thread may be blocked. Sysmon takes the P away if it finds it so twice
)

// A watch is what sysmon remembers from one look to the next. A look is a call of
// begin, one of see for each P, and one of end.
type watch struct {
	ps         [maxPs]watchedP
	inputSince abi.Time      // a goroutine with input has been ready since, and any P will do for it; or 0
	followUp   time.Duration // the wait for the next, or 0
	lastNews   abi.Time
	alertUntil abi.Time
	lastFired  abi.Time // when the last timer that was seen to fire was due
	nextRetake abi.Time

	gap       time.Duration // see noteFiring
	notBefore abi.Time      // no timer counts as due before this

	// Of the look that is under way.
	now, again abi.Time
	sawCall    bool // some P is in a system call
	overdue    bool // some timer is
	news       bool // something has happened that is worth following up
	unsettled  bool // some P is not back with its hog
	stillAtIt  bool // a hog is to be preempted, and has not slept since the last time
}

// A watchedP is what is known of one P.
type watchedP struct {
	last    sight
	since   abi.Time // it has been running that goroutine from this look on
	askedAt abi.Time // when it was last asked to stop that, or 0
	hogs    [2]hog   // the latest first. The collector's worker is often the other

	fired   bool // a timer has, and its goroutine may not have finished
	repeats int  // that are left for that timer
}

// A hog is a goroutine that has had to be preempted.
type hog struct {
	g     g
	awake bool // it has not been seen asleep since
}

func (p *watchedP) isHog(running g) bool { return running == p.hogs[0].g || running == p.hogs[1].g }

func (p *watchedP) isStillAtIt(running g) bool {
	return p.hogs[0] == hog{running, true} || p.hogs[1] == hog{running, true}
}

// noteSleepers comes before see.
func (p *watchedP) noteSleepers(running g, wantsToRun func(g) bool) {
	for i := range p.hogs {
		h := &p.hogs[i]
		h.awake = h.awake && (h.g == running || wantsToRun(h.g))
	}
}

func (w *watch) begin(now abi.Time, newInput bool) {
	w.now, w.again = now, abi.Never
	w.sawCall, w.overdue, w.news, w.unsettled, w.stillAtIt = false, false, false, false, false
	if newInput {
		w.inputSince = now
	} else if now.Since(w.inputSince) > sysmonPeriod {
		w.inputSince = 0
	}
}

// relax takes the place of a look while some P is idle, so that no goroutine needs to be preempted.
func (w *watch) relax() { w.inputSince, w.followUp = 0, 0 }

// see takes in the P with index i.
func (w *watch) see(i int, s sight) action {
	p := &w.ps[i]
	if s.running != p.last.running || s.tick != p.last.tick {
		if w.inputSince < w.now && p.askedAt == 0 && !p.isStillAtIt(s.running) {
			w.inputSince = 0 // goroutines are taking turns, so the input's turn is coming
		}
		p.since, p.askedAt = w.now, 0
	}
	if was := p.last.timer; was != s.timer && 0 < was && was <= w.now {
		w.noteFiring(p, was, s.timer)
	}
	p.last, w.sawCall = s, w.sawCall || s.inCall
	if s.running != 0 && p.isHog(s.running) && !s.hasNext {
		p.fired = false
	}
	w.unsettled = w.unsettled || p.fired || p.askedAt != 0

	// A timer's goroutine is put next in line, but the P may take another
	// first: every 61st time from the global queue, or a collector's worker.
	passedOver := p.fired && s.hasNext && p.repeats > 0
	wanted := max(s.timer.Add(grace), w.notBefore)
	isKnown := p.isHog(s.running)
	if passedOver {
		wanted = w.now
	} else if w.inputSince != 0 && wanted > w.now {
		wanted, isKnown = w.now, p.isStillAtIt(s.running)
	}
	w.overdue = w.overdue || wanted <= w.now

	act, from := preempt, w.now
	switch {
	case s.running == 0:
		from = w.now.Add(hogTime)
	case s.inCall:
		act, from = retake, w.nextRetake
	case p.askedAt != 0: // a signal that finds a goroutine at a bad moment is lost
		from = p.askedAt.Add(hogTime)
	case !isKnown:
		from = p.since.Add(hogTime)
	}
	if at := max(wanted, from); at > w.now {
		w.again = min(w.again, at)
		return leave
	}
	if act == retake {
		w.nextRetake = w.now.Add(firstFollowUp)
		return retake
	}
	w.notePreemption(p, passedOver)
	return preempt
}

func (w *watch) notePreemption(p *watchedP, isRepeat bool) {
	running := p.last.running
	w.stillAtIt = w.stillAtIt || p.isStillAtIt(running)
	if running != p.hogs[0].g {
		p.hogs[1] = p.hogs[0]
	}
	p.hogs[0] = hog{running, true}
	if isRepeat && p.askedAt == 0 {
		p.repeats--
	}
	w.news, w.unsettled = w.news || p.askedAt == 0, true
	p.askedAt, w.inputSince, w.alertUntil = w.now, 0, w.now.Add(alertTime)
}

// end returns when to look again, at the latest.
func (w *watch) end() abi.Time {
	again := w.again
	if w.now >= w.alertUntil && !w.overdue {
		again = max(again, w.lastFired.Add(sysmonPeriod))
	}
	switch {
	case w.news:
		w.followUp, w.lastNews = firstFollowUp, w.now
	case !w.unsettled, w.now.Since(w.lastNews) > sysmonPeriod, w.followUp == 0:
		w.followUp = 0
		return again
	}
	again = min(again, w.now.Add(w.followUp))
	w.followUp = min(2*w.followUp, longestFollowUp)
	return again
}

// noteFiring takes in that a P's timer, due at a time, has fired, and when the next is due.
//
// While timers are dense, each is held back for twice as long as the last, so that the P runs
// many at once. Timers that are held back seem dense even when they no longer are, so the gap
// starts again from nothing when it has reached sysmonPeriod.
func (w *watch) noteFiring(p *watchedP, due, next abi.Time) {
	if next < w.now.Add(denseTimers) && w.gap < sysmonPeriod {
		w.gap = 2*w.gap + denseTimers
	} else {
		w.gap = 0
	}
	w.lastFired, w.notBefore = due, w.now.Add(min(w.gap, sysmonPeriod))
	p.fired, p.repeats = w.now < w.alertUntil && w.gap <= denseTimers, maxRepeats
	w.news = w.news || p.fired
}
