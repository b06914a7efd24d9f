package tcp

import "github.com/lagom-os/lagom/internal/abi"

// This file is a short cut between two ends on one machine, which Solaris calls fusion. Nothing can be lost between
// them, so data need not be kept until it is acknowledged, and its Buffers can change hands without a copy.

// Idle reports whether c is established, and its peer has acknowledged all that it was given.
func (c *Conn) Idle() bool { return c.state == Established && c.snd.data.Len() == 0 }

// CanHandOver reports whether c has data to send, and none on its way.
func (c *Conn) CanHandOver() bool {
	return c.state == Established && c.snd.data.Len() > 0 && c.snd.next == c.snd.unacked
}

// HandOver moves as many whole Buffers to the other end as it has room for, up to some bytes, and returns those moved.
// It leaves both ends as they would be after the segments and their acknowledgement. Output sends what it cannot.
func (c *Conn) HandOver(now abi.Time, peer *Conn, most int) int {
	s, r := &c.snd, &peer.rcv
	if peer.state != Established || r.next != s.next || r.held.count > 0 || c.pool.Tight() {
		return 0
	}
	n := s.data.MoveTo(c.pool, &r.data, min(r.edge.Minus(r.next), most))
	if n == 0 {
		return 0
	}
	end := s.next.Add(n)
	r.next, r.acked = end, end
	r.edge = peer.nextEdge()

	s.first, s.next, s.edge = end, end, r.edge
	s.unacked, s.resent, s.lostEnd, s.smallEnd = end, end, end, end
	c.alarm, c.resendAt, c.resends = timingOut, abi.Never, 0 // the window may have been shut
	c.heardAt, c.progressAt, peer.heardAt = now, now, now
	// Left behind, these would one day seem to be ahead, and the next real segment would be taken for an old one.
	peer.snd.edgeSeq, r.recent, c.rcv.recent = end, c.timestamp(now), peer.timestamp(now)
	return n
}
