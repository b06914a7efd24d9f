package tcp

import (
	"syscall"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/net/wire"
)

// A Verdict is what became of a segment.
type Verdict uint8

// The verdicts.
const (
	Taken    Verdict = iota
	Ignored          // it is old, or out of place
	NoMemory         // its data was dropped, and will be sent again
	Refused          // it is to be answered as if there were no connection: see Refusal
)

// Refusal returns the reset that answers a segment which belongs to no connection. A reset itself gets no answer.
func Refusal(seg *Segment) (reset Segment, ok bool) {
	if seg.Has(wire.ACK) {
		reset.Seq, reset.Flags = seg.Ack, wire.RST
	} else {
		reset.Ack, reset.Flags = seg.end(), wire.RST|wire.ACK
	}
	return reset, !seg.Has(wire.RST)
}

// Input takes in a segment, in the steps of RFC 9293, 3.10.7. It copies what it keeps.
func (c *Conn) Input(now abi.Time, seg *Segment) Verdict {
	switch {
	case c.state == Closed:
		return Refused
	case c.state == SynSent:
		return c.inputSynSent(now, seg)
	case c.state == SynReceived && seg.Has(wire.SYN) && seg.Seq+1 == c.rcv.next && !seg.Has(wire.RST):
		if !seg.Has(wire.ACK) { // the answer was lost
			c.synDue, c.timing = true, false
			return Ignored
		}
		// Both ends have opened at once.
	case seg.Has(wire.RST):
		return c.inputReset(now, seg)
	case !c.acceptable(now, seg) || seg.Has(wire.SYN):
		c.challenge(now, seg)
		return Ignored
	case !seg.Has(wire.ACK):
		return Ignored
	}

	switch s := &c.snd; {
	case c.state == SynReceived && seg.Ack != s.next:
		return Refused
	case c.state == SynReceived:
		c.establish(now, seg)
	case s.next.Before(seg.Ack) || s.unacked.Minus(seg.Ack) > s.largestOffer:
		c.challenge(now, seg)
		return Ignored
	}
	if seg.Has(wire.SYN) {
		c.ackDue = ackNow
		return Taken
	}
	c.heardAt, c.probes = now, 0
	if seg.Timestamped && !c.rcv.acked.Before(seg.Seq) {
		c.rcv.recent = seg.Timestamp
	}
	c.inputAck(now, seg)
	if c.state == Closed || seg.end() == seg.Seq {
		return Taken
	}
	return c.inputData(now, seg)
}

func (c *Conn) inputSynSent(now abi.Time, seg *Segment) Verdict {
	acks := seg.Has(wire.ACK)
	switch {
	case acks && seg.Ack != c.snd.next:
		return Refused
	case seg.Has(wire.RST) && acks:
		c.end(syscall.ECONNREFUSED)
	case seg.Has(wire.RST) || !seg.Has(wire.SYN):
		return Ignored
	case acks:
		c.agree(now, &seg.TCP)
		c.establish(now, seg)
		c.ackDue = ackNow
	default:
		c.agree(now, &seg.TCP)
		c.state, c.synDue = SynReceived, true
	}
	return Taken
}

// inputReset believes only a reset with the exact number, which someone who is off the path is unlikely to guess.
func (c *Conn) inputReset(now abi.Time, seg *Segment) Verdict {
	r := &c.rcv
	switch {
	case c.state == TimeWait: // RFC 1337
		return Ignored
	case seg.Seq != r.next && seg.Seq != r.acked && !(r.finished && seg.Seq == r.next-1):
		if r.next.Before(seg.Seq) && !r.edge.Before(seg.Seq) {
			c.challenge(now, seg)
		}
		return Ignored
	case c.state == SynReceived:
		c.end(syscall.ECONNREFUSED)
	case r.finished: // the stream that has arrived is whole
		c.end(syscall.EPIPE)
	default:
		c.end(syscall.ECONNRESET)
	}
	return Taken
}

// acceptable reports whether a segment touches the window, and is not from an earlier lap of the numbers.
func (c *Conn) acceptable(now abi.Time, seg *Segment) bool {
	const timestampLife = 24 * 24 * time.Hour
	r := &c.rcv
	if c.timestamps && seg.Timestamped && seg.Timestamp.Before(r.recent) && now.Since(c.heardAt) < timestampLife {
		return false
	}
	// One that comes just after a FIN at the edge is one past it.
	return seg.end().Minus(r.next) >= 0 && seg.Seq.Minus(r.next) <= max(r.edge.Minus(r.next), 0)+1
}

// challenge answers a segment that is out of place with an acknowledgement, which tells a true peer where things
// stand. Answers to bare segments are spaced out, so that two confused ends cannot keep each other busy.
func (c *Conn) challenge(now abi.Time, seg *Segment) {
	const spacing = 100 * time.Millisecond
	if bare := seg.Data.Len == 0 && !seg.Has(wire.FIN) || seg.Has(wire.SYN|wire.RST); bare {
		if now < c.challengeAt {
			return
		}
		c.challengeAt = now.Add(spacing)
	}
	c.ackDue = ackNow
}
