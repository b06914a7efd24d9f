package tcp

import (
	"math"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/net/packet"
	"github.com/lagom-os/lagom/kernel/net/wire"
)

// A sender is the half of a Conn that gives data out:
//
//	unacked      resent         lostEnd      next                end
//	├────────────┼──────────────┼────────────┼─────────────────────┤
//	 sent again   lost, unless   on its way   not sent yet
//	              it is sacked
//
// Every way of noticing a loss just moves lostEnd on, and every way of noticing that a repair was lost moves resent
// back. Output then sends what lies between the two, and after that new data, while the congestion window has room.
type sender struct {
	data  packet.Queue // from first on
	first wire.Seq
	ended bool // a FIN follows the data

	unacked, resent, lostEnd, next wire.Seq
	smallEnd                       wire.Seq // of the last segment that was less than full, for Nagle's rule

	// The peer's window, and the segment that it came in.
	edge, edgeSeq wire.Seq
	scale         uint8
	largestOffer  int

	sacked ranges
	// Duplicate acknowledgements that have no blocks. Each stands for a segment that has left the network. A peer that
	// has agreed to SACK may send them too: gVisor does once it has sent its FIN.
	duplicates int

	congestion
	phase       phase
	newReno     bool     // duplicates began the recovery, so only partial acknowledgements show what else is lost
	recoveryEnd wire.Seq // what next was when the phase began
	repairMark  wire.Seq // what it was at the last resend
	resendDue   bool     // one segment goes again, whatever the window
	resentCount uint32
}

// congestion is NewReno's state, in bytes.
type congestion struct {
	window, threshold int
	earned            int  // towards the next increase
	limited           bool // the window has held data back, so it has earned the right to grow
}

type phase uint8

const (
	open       phase = iota
	recovering       // from a loss that acknowledgements have shown
	restarting       // after a time-out
)

const (
	initialWindow = 10 // segments (RFC 6928)
	unbounded     = math.MaxInt32
	// lossThreshold is how many segments must overtake one before it counts as lost, and not as late.
	lossThreshold = 3
)

func (s *sender) dataEnd() wire.Seq { return s.first.Add(s.data.Len()) }

// end returns the number after all that there is to send.
func (s *sender) end() wire.Seq {
	if s.ended {
		return s.dataEnd() + 1
	}
	return s.dataEnd()
}

func (s *sender) outstanding() wire.Range { return wire.Range{Start: s.unacked, End: s.next} }
func (s *sender) lost() wire.Range        { return wire.Range{Start: s.resent, End: s.lostEnd} }

func (s *sender) inFlight(seq wire.Seq) bool { return !seq.Before(s.unacked) && seq.Before(s.next) }

// pipe returns how many bytes are thought to be in the network.
func (c *Conn) pipe() int {
	s := &c.snd
	n := s.outstanding().Len() - max(s.lost().Len(), 0) - s.duplicates*c.mss
	if s.sacked.count > 0 {
		n += s.sacked.within(s.lost()) - s.sacked.within(s.outstanding())
	}
	return max(n, 0)
}

func (s *sender) setWindow(h *wire.TCP, scale uint8) {
	ack, offer := h.Ack, int(h.Window)<<scale
	if !h.Has(wire.ACK) {
		ack = s.next
	}
	s.edge, s.edgeSeq, s.largestOffer = ack.Add(offer), h.Seq, max(s.largestOffer, offer)
}

// advance moves unacked on, and all the marks that must not fall behind it.
func (s *sender) advance(ack wire.Seq) {
	s.unacked, s.resent, s.lostEnd, s.smallEnd = ack, later(s.resent, ack), later(s.lostEnd, ack), later(s.smallEnd, ack)
	if s.sacked.count > 0 {
		s.sacked.dropBefore(ack)
	}
}

func (s *sender) resendAll() { s.resent, s.lostEnd = s.unacked, s.next }

// inputAck takes in an acknowledgement that is not of the future.
func (c *Conn) inputAck(now abi.Time, seg *Segment) {
	s := &c.snd
	acked, oldEdge := seg.Ack.Minus(s.unacked), s.edge
	if acked < 0 {
		return
	}
	// A segment that seems old may still open the window. A peer whose own data has been turned away numbers its
	// acknowledgements from before that data, and might never send anything newer.
	if acked > 0 || !seg.Seq.Before(s.edgeSeq) || s.edge.Before(seg.Ack.Add(int(seg.Window)<<s.scale)) {
		s.setWindow(&seg.TCP, s.scale)
	}
	if acked > 0 {
		n := min(max(seg.Ack.Minus(s.first), 0), s.data.Len())
		s.data.Drop(c.pool, n)
		s.first = s.first.Add(n)
		s.advance(seg.Ack)
		c.noteProgress(now, seg)
		c.noteDelivery(acked)
	} else if s.edge == oldEdge && s.isDuplicate(seg) {
		s.duplicates = min(s.duplicates+1, s.outstanding().Len()/c.mss+lossThreshold)
	}
	if s.edge == s.unacked && !c.orphan { // a peer that answers may keep its window shut for ever
		c.progressAt = now
	}
	if oldEdge == s.unacked && s.edge != oldEdge && s.next != s.unacked { // what was sent into the shut window is gone
		s.resendAll()
	}
	for _, block := range seg.SACKs[:seg.SACKCount] {
		if c.sacks && block.Len() > 0 && s.inFlight(block.Start-1) && s.inFlight(block.End-1) {
			s.sacked.add(block)
			s.duplicates, s.newReno = 0, false
		}
	}
	if s.sacked.count > 0 || s.duplicates > 0 {
		c.findLosses(now)
	}
	if acked > 0 && c.alarm != reordering || s.next == s.unacked && c.alarm != persisting {
		c.armResend(now)
	}
	if acked > 0 && s.ended && s.unacked == s.end() {
		c.finAcked()
	}
}

// isDuplicate reports whether an acknowledgement of nothing new is the only sign that a segment has been overtaken.
func (s *sender) isDuplicate(seg *Segment) bool {
	return s.next != s.unacked && s.phase != restarting && seg.end() == seg.Seq && seg.SACKCount == 0 && s.sacked.count == 0
}

func (c *Conn) finAcked() {
	switch c.state {
	case FinWait1:
		c.state = FinWait2
	case Closing:
		c.state = TimeWait
	case LastAck:
		c.end(0)
	}
}

// noteDelivery follows an acknowledgement of so many new bytes.
func (c *Conn) noteDelivery(acked int) {
	s := &c.snd
	if s.sacked.count == 0 && c.alarm == reordering { // it was only late
		c.alarm = timingOut
	}
	switch {
	case s.phase == recovering && s.unacked.Before(s.recoveryEnd):
		if s.newReno { // the next segment is lost too (RFC 6582)
			s.duplicates = max(s.duplicates-(acked/c.mss-1), 0)
			c.loseFirst()
		}
		return
	case s.phase == recovering || !s.limited:
	case s.window < s.threshold:
		s.window += min(acked, s.threshold-s.window)
	default:
		s.earned += acked
		if s.earned >= s.window {
			s.earned -= s.window
			s.window += c.mss
		}
	}
	s.duplicates = 0
	s.limited = s.limited && s.next != s.unacked
	if !s.unacked.Before(s.recoveryEnd) {
		s.phase = open
	}
}

func (c *Conn) loseFirst() {
	s := &c.snd
	s.lostEnd = later(s.lostEnd, earlier(s.unacked.Add(c.mss), s.next))
	s.resendDue = s.resent == s.unacked
}

// findLosses follows any sign that segments have overtaken the first.
func (c *Conn) findLosses(now abi.Time) {
	s := &c.snd
	switch {
	case s.phase == open && (s.duplicates >= lossThreshold || s.sacked.count >= lossThreshold || s.sacked.within(s.outstanding()) > (lossThreshold-1)*c.mss):
		c.beginRecovery(now)
	case s.sacked.count == 0:
	case s.phase == open:
		c.awaitReordering(now)
	default:
		s.lostEnd = later(s.lostEnd, s.sacked.end())
		if s.resent != s.unacked && s.sacked.end().Minus(s.repairMark) > c.mss { // new data has overtaken every repair
			s.resent = s.unacked
		}
	}
}

func (c *Conn) beginRecovery(now abi.Time) {
	s := &c.snd
	c.halveWindow(recovering)
	s.window, s.resent, s.newReno = s.threshold, s.unacked, s.sacked.count == 0
	c.loseFirst()
	if s.sacked.count > 0 {
		s.lostEnd = later(s.lostEnd, s.sacked.end())
	}
	c.armResend(now)
}

// halveWindow begins a phase. Losses from one window of data count once.
func (c *Conn) halveWindow(next phase) {
	s := &c.snd
	if s.phase == open {
		s.threshold = max(min(s.outstanding().Len(), s.window)/2, 2*c.mss)
	}
	s.phase, s.recoveryEnd, s.repairMark, s.earned = next, s.next, s.next, 0
}

// restart follows a time-out. The peer may have dropped what it had sacked.
func (c *Conn) restart() {
	s := &c.snd
	c.halveWindow(restarting)
	s.window, s.sacked.count, s.duplicates = c.mss, 0, 0
	s.resendAll()
}
