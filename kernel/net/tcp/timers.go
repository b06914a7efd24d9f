package tcp

import (
	"cmp"
	"syscall"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/net/wire"
)

// timers are a Conn's times. It has three deadlines: resendAt, ackAt, and one for being idle, which is worked out.
type timers struct {
	resendAt, ackAt abi.Time // or Never
	alarm           alarm    // what resendAt is for
	tailProbed      bool     // since the last progress
	resends         int      // time-outs in a row, each of which doubles the next
	probes          int      // keep-alives that have gone unanswered

	heardAt     abi.Time // when the peer last sent anything that was believed
	progressAt  abi.Time // when it last acknowledged something new, or c began to wait for that
	challengeAt abi.Time // when the next challenge may go

	// One segment at a time is timed.
	timing   bool
	timedEnd wire.Seq
	timedAt  abi.Time

	roundTrip, variation, timeout time.Duration
}

type alarm uint8

const (
	timingOut   alarm = iota // nothing has been acknowledged for a whole time-out
	probingTail              // the last segments may be lost, and nothing follows them to show it
	reordering               // a segment has been overtaken, though not by enough to be sure
	persisting               // the peer's window is shut, and the news of its opening may be lost
)

// These are Linux's.
const (
	firstTimeout    = time.Second
	leastTimeout    = 200 * time.Millisecond
	longestTimeout  = 2 * time.Minute
	connectPatience = 127 * time.Second
	acceptPatience  = 63 * time.Second
	dataPatience    = 15 * time.Minute
	// Linger is the length of TIME-WAIT, and how long an orphan may go without progress.
	Linger = time.Minute
)

func (c *Conn) startTiming(now abi.Time) {
	c.timing, c.timedEnd, c.timedAt = true, c.snd.next, now
}

// noteProgress follows an acknowledgement of something new.
func (c *Conn) noteProgress(now abi.Time, seg *Segment) {
	switch echoAge := c.timestamp(now).Minus(seg.Echo); {
	case c.timing && !seg.Ack.Before(c.timedEnd):
		c.timing = false
		c.measure(now.Since(c.timedAt))
	case c.resends > 0 && c.timestamps && seg.Timestamped && echoAge >= 0: // it tells which sending is answered
		c.measure(time.Duration(echoAge) * time.Millisecond)
	case c.resends > 0 && c.state < Established: // RFC 6298, 5.7
		c.timeout = 3 * firstTimeout
	case c.resends > 0: // the path may have slowed, and with the old time-out nothing would ever be measured (Karn's rule)
		c.timeout = c.backedOff()
	}
	c.progressAt, c.resends, c.tailProbed, c.softError = now, 0, false, 0
}

func (c *Conn) measure(sample time.Duration) {
	sample = min(max(sample, time.Microsecond), longestTimeout)
	if c.roundTrip == 0 {
		c.roundTrip, c.variation = sample, sample/2
	} else {
		c.variation += ((c.roundTrip - sample).Abs() - c.variation) / 4
		c.roundTrip += (sample - c.roundTrip) / 8
	}
	c.timeout = c.roundTrip + max(4*c.variation, leastTimeout)
}

func (c *Conn) backedOff() time.Duration { return min(c.timeout<<min(c.resends, 10), longestTimeout) }

// mayProbeTail needs more than one segment out, since the peer may rightly delay its answer to one.
func (c *Conn) mayProbeTail() bool {
	s := &c.snd
	return c.sacks && c.roundTrip != 0 && !c.tailProbed && c.resends == 0 && (s.outstanding().Len() > c.mss || s.phase != open)
}

// armResend starts the wait for an acknowledgement afresh.
func (c *Conn) armResend(now abi.Time) {
	const slack = 2 * time.Millisecond
	switch {
	case c.snd.next == c.snd.unacked:
		c.alarm, c.resendAt = timingOut, abi.Never
	case c.mayProbeTail():
		c.alarm, c.resendAt = probingTail, now.Add(min(2*c.roundTrip+slack, c.timeout))
	default:
		c.alarm, c.resendAt = timingOut, now.Add(c.backedOff())
	}
}

func (c *Conn) awaitReordering(now abi.Time) {
	if c.alarm != reordering {
		c.alarm, c.resendAt = reordering, now.Add(max(c.roundTrip/4, time.Millisecond))
	}
}

func (c *Conn) persist(now abi.Time) { c.alarm, c.resendAt = persisting, now.Add(c.backedOff()) }

// idleAt returns when c is to give up, or else to send a keep-alive.
func (c *Conn) idleAt() (at abi.Time, givesUp bool) {
	switch {
	case c.state == Closed:
	case c.state == TimeWait || c.orphan:
		return c.progressAt.Add(Linger), true
	case c.state == SynSent:
		return c.progressAt.Add(cmp.Or(c.UserTimeout, connectPatience)), true
	case c.state == SynReceived:
		return c.progressAt.Add(acceptPatience), true
	case c.resendAt != abi.Never:
		return c.progressAt.Add(cmp.Or(c.UserTimeout, dataPatience)), true
	case c.KeepAlive:
		quiet := c.KeepIdle + time.Duration(c.probes)*c.KeepInterval
		if c.UserTimeout != 0 {
			return c.heardAt.Add(quiet), c.probes > 0 && quiet >= c.UserTimeout
		}
		return c.heardAt.Add(quiet), c.probes >= c.KeepCount
	}
	return abi.Never, false
}

// Deadline returns when Expire is next needed, or Never.
func (c *Conn) Deadline() abi.Time {
	at, _ := c.idleAt()
	return min(at, c.resendAt, c.ackAt)
}

// Expire does whatever has come due.
func (c *Conn) Expire(now abi.Time) {
	switch at, givesUp := c.idleAt(); {
	case now < at:
	case !givesUp:
		if c.probes == 0 { // the option may have been set long after the peer fell silent
			c.heardAt = now.Add(-c.KeepIdle)
		}
		c.probeDue = true
		c.probes++
	case c.state == TimeWait:
		c.end(0)
	default:
		c.resetDue = c.state >= Established
		c.end(cmp.Or(c.softError, syscall.ETIMEDOUT))
	}
	if now >= c.ackAt {
		c.ackDue, c.ackAt, c.rcv.conversational = ackNow, abi.Never, false
	}
	if now >= c.resendAt {
		c.ringAlarm(now)
	}
}

func (c *Conn) ringAlarm(now abi.Time) {
	s := &c.snd
	switch {
	case c.alarm == persisting:
		c.probeDue = true
		c.resends++
		c.persist(now)
		return
	case c.alarm == reordering:
		c.beginRecovery(now)
	case c.alarm == probingTail:
		c.probeTail()
	case c.state < Established:
		c.synDue, c.timing = true, false
		c.resends++
	default:
		c.restart()
		s.resendDue = true
		c.resends++
	}
	c.armResend(now)
}

// probeTail sends one segment again, for the sake of the answer. In recovery that is the first, whose repair must
// have been lost. Otherwise it is the last, and the answer shows whether those before it have arrived.
func (c *Conn) probeTail() {
	s := &c.snd
	c.tailProbed, s.resendDue = true, true
	if s.phase == open {
		s.resent = later(s.next.Add(-c.mss), s.unacked)
		s.lostEnd = s.next
	} else {
		s.resendAll()
	}
}
