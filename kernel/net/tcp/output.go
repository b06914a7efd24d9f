package tcp

import (
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/net/wire"
)

// Quiet reports true only if Output has nothing to send.
func (c *Conn) Quiet() bool {
	s := &c.snd
	return s.next == s.end() && s.resent == s.lostEnd && !c.synDue && !c.resetDue && !c.probeDue && c.ackDue == noAck
}

// Output fills seg with the next segment to send, but for its ports, and reports whether there is one. Its Data lasts
// until the next call of any method. caughtUp says that no segment is waiting for Input.
func (c *Conn) Output(now abi.Time, seg *Segment, caughtUp bool) bool {
	s, r := &c.snd, &c.rcv
	if c.Quiet() {
		return false
	}
	*seg = Segment{TCP: wire.TCP{Seq: s.next, Ack: r.next, Flags: wire.ACK}}
	if c.timestamps {
		seg.Timestamped, seg.Timestamp, seg.Echo = true, c.timestamp(now), r.recent
	}
	switch {
	case c.resetDue:
		c.resetDue, seg.Flags = false, wire.RST|wire.ACK
		return true
	case c.state == Closed:
		return false
	case c.synDue:
		c.outputSYN(now, seg)
		return true
	}
	if c.sacks && r.held.count > 0 {
		r.describeHeld(&seg.TCP)
	}
	seg.Cut = c.mss - seg.SACKSize()
	switch {
	case c.state >= Established && (c.outputRepair(now, seg) || c.outputNew(now, seg)):
	case c.probeDue: // an old number, which the peer must answer
		seg.Seq = s.unacked - 1
	case c.ackDue == ackNow || c.ackDue == ackSoon && caughtUp:
		if c.state >= Established && s.next.Minus(s.edge) > 1<<s.scale {
			seg.Seq = later(s.edge, s.unacked) // the peer has taken back some of its window, and would ignore more
		}
	default:
		return false
	}
	seg.Window = c.advertise()
	c.probeDue, c.ackDue, c.ackAt, r.acked = false, noAck, abi.Never, r.next
	return true
}

func (c *Conn) timestamp(now abi.Time) wire.Seq {
	return c.path.ClockBase + wire.Seq(now.Since(0)/time.Millisecond)
}

func (c *Conn) outputSYN(now abi.Time, seg *Segment) {
	seg.Seq, seg.Window = c.path.ISS, uint16(c.synWindow())
	seg.MSS, seg.SACKPermitted, seg.Scales, seg.Scale = uint16(c.path.MSS), c.sacks, c.scale, windowScale
	seg.Flags |= wire.SYN
	if c.state == SynSent {
		seg.Flags &^= wire.ACK
	}
	c.synDue = false
	if c.resendAt == abi.Never {
		c.startTiming(now)
		c.armResend(now)
	}
}

// fill gives seg the numbers of a range, which may end with the FIN's.
func (c *Conn) fill(seg *Segment, r wire.Range) {
	s := &c.snd
	seg.Seq = r.Start
	if n := earlier(r.End, s.dataEnd()).Minus(r.Start); n > 0 {
		seg.Data = s.data.From(r.Start.Minus(s.first)).First(n)
	}
	if !r.End.Before(s.dataEnd()) && seg.Data.Len > 0 {
		seg.Flags |= wire.PSH
	}
	if s.dataEnd().Before(r.End) {
		seg.Flags |= wire.FIN
	}
}

// outputRepair sends the first of what is lost again.
func (c *Conn) outputRepair(now abi.Time, seg *Segment) bool {
	s := &c.snd
	if !s.resent.Before(s.lostEnd) {
		return false
	}
	gap := s.sacked.firstGap(s.lost())
	gap.End = earlier(gap.End, gap.Start.Add(seg.Cut))
	if gap.Len() <= 0 {
		return false
	}
	if !s.resendDue && c.pipe()+gap.Len() > s.window {
		s.limited = true
		return false
	}
	c.fill(seg, gap)
	s.resent, s.repairMark, s.resendDue = gap.End, s.next, false
	s.resentCount++
	c.timing = false // the answer could be to either (Karn's rule)
	if gap.Start == s.unacked {
		c.armResend(now)
	}
	return true
}

// outputNew sends data for the first time.
func (c *Conn) outputNew(now abi.Time, seg *Segment) bool {
	s := &c.snd
	idle := s.next == s.unacked
	if s.next == s.end() {
		return false
	}
	if idle && now.Since(c.progressAt) > c.timeout { // what the network could carry then says little (RFC 5681, 4.1)
		s.window = min(s.window, initialWindow*c.mss)
	}
	unsent := s.dataEnd().Minus(s.next)
	n := c.sendable(unsent, seg.Cut)
	if n == 0 && unsent > 0 {
		if idle && c.resendAt == abi.Never {
			c.progressAt = now
			c.persist(now)
		}
		return false
	}
	r := wire.Range{Start: s.next, End: s.next.Add(n)}
	if n == unsent {
		r.End = s.end()
	}
	c.fill(seg, r)
	s.next = r.End
	if n < seg.Cut {
		s.smallEnd = r.End
	}
	if now.Since(c.rcv.dataAt) < ackDelay && c.rcv.dataAt != 0 {
		c.rcv.conversational = true
	}
	if !c.timing {
		c.startTiming(now)
	}
	if idle {
		c.progressAt, c.resends = now, 0
	}
	if idle || c.alarm == probingTail || c.mayProbeTail() && c.alarm == timingOut {
		c.armResend(now)
	}
	return true
}

// sendable returns how much of the unsent data may go now, in packets of some size.
func (c *Conn) sendable(unsent, full int) int {
	s := &c.snd
	n := max(min(unsent, s.edge.Minus(s.next), max(full, c.path.Burst)), 0)
	if room := s.window - c.pipe(); room < n {
		s.limited = true
		n = max(room, 0) / full * full
	}
	switch idle := s.next == s.unacked; {
	case n >= full && n < unsent:
		return n / full * full
	case n >= full:
	case n == unsent && !c.NoDelay && !s.ended && s.smallEnd != s.unacked: // Nagle's rule, in Minshall's form
		return 0
	case n < unsent && !idle && 2*n < s.largestOffer: // a sliver of the window is not worth a packet
		return 0
	}
	return n
}
