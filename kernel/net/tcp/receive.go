package tcp

import (
	"math"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/net/packet"
	"github.com/lagom-os/lagom/kernel/net/wire"
)

// A receiver is the half of a Conn that takes data in:
//
//	      data        next    early     early        edge
//	──────────────────────┤   ├─────┤   ├───┤           ┤
type receiver struct {
	data  packet.Queue // that has come in order, and has not been read
	next  wire.Seq
	edge  wire.Seq // the furthest that the peer has been allowed to send
	acked wire.Seq // what next was in the last acknowledgement

	// What has come out of order: one chain, in which each Buffer has its Seq and none overlaps another.
	early, lastEarly *packet.Buffer
	earlyCount       int
	held             ranges   // their numbers
	newest           wire.Seq // in the last of them to arrive

	fin            wire.Seq
	finSeen        bool
	finished       bool     // next has passed the FIN
	ended          bool     // that, or it has been shut down or reset
	conversational bool     // the program has been answering at once, so an acknowledgement can wait to go with that
	recent         wire.Seq // the timestamp to echo
	dataAt         abi.Time // when data last came
}

const (
	windowScale = 7
	ackDelay    = 40 * time.Millisecond
	// maxEarly bounds the Buffers that wait behind a gap, and so the work of filling it.
	maxEarly = 512
)

func (c *Conn) inputData(now abi.Time, seg *Segment) Verdict {
	r := &c.rcv
	whole := wire.Range{Start: seg.Seq, End: seg.Seq.Add(seg.Data.Len)}
	fresh := wire.Range{Start: later(whole.Start, r.next), End: earlier(whole.End, r.edge)}
	if r.finSeen {
		fresh.End = earlier(fresh.End, r.fin)
	}
	if c.orphan && fresh.Len() > 0 { // nobody will read it
		c.Abort()
		return Ignored
	}
	if seg.Has(wire.FIN) && !r.finSeen && !whole.End.Before(r.next) && !r.edge.Before(whole.End) && (r.held.count == 0 || !whole.End.Before(r.held.end())) {
		r.finSeen, r.fin = true, whole.End
	}

	verdict, smooth := Taken, fresh == whole && fresh.Start == r.next && r.held.count == 0
	switch data := seg.Data.After(fresh.Start.Minus(whole.Start)).First(fresh.Len()); {
	case fresh.Len() <= 0:
	case fresh.Start != r.next:
		if !c.keepEarly(fresh, data) {
			verdict = NoMemory
		}
	case c.keepInOrder(data):
		r.dataAt = now
	default: // shut the window, so that the peer hears when the program has made room
		verdict, smooth, r.edge = NoMemory, false, r.next
	}
	if r.finSeen && !r.finished && r.next == r.fin {
		c.inputFIN(now)
	}

	switch {
	case !smooth || seg.Has(wire.FIN) || r.next.Minus(r.acked) >= 2*c.mss:
		c.ackDue = ackNow
	case !r.conversational || c.path.Local:
		c.ackDue = max(c.ackDue, ackSoon)
	default:
		c.ackAt = min(c.ackAt, now.Add(ackDelay))
	}
	return verdict
}

func (c *Conn) inputFIN(now abi.Time) {
	r := &c.rcv
	r.next++
	r.finished, r.ended, c.ackDue = true, true, ackNow
	switch c.state {
	case Established:
		c.state = CloseWait
	case FinWait1:
		c.state = Closing
	case FinWait2:
		c.state, c.progressAt = TimeWait, now
	}
}

// keepInOrder reports whether there was memory for all of the data.
func (c *Conn) keepInOrder(data packet.Span) bool {
	r := &c.rcv
	if r.data.Len() >= c.pool.Allowance(unbounded) {
		return false
	}
	n := r.data.Write(c.pool, data)
	r.next = r.next.Add(n)
	for r.early != nil && !r.next.Before(r.early.Seq) {
		b := r.early
		r.early, r.earlyCount = b.Next(), r.earlyCount-1
		b.SetNext(nil)
		if overlap := r.next.Minus(b.Seq); overlap < len(b.Bytes()) {
			b.Skip(overlap)
			r.next = r.next.Add(len(b.Bytes()))
			r.data.Adopt(c.pool, b)
		} else {
			c.pool.Free(b)
		}
	}
	if r.held.count > 0 {
		r.held.dropBefore(r.next)
	}
	return n == data.Len
}

// keepEarly keeps the first stretch of some data that is not held yet. Nearly always that is all of it, or none.
func (c *Conn) keepEarly(numbers wire.Range, data packet.Span) bool {
	r := &c.rcv
	gap := r.held.firstGap(numbers)
	if gap.Len() <= 0 {
		r.newest = numbers.Start
		return true
	}
	// However few bytes a Buffer has, it counts as full. A window of full segments still fits. The new one counts
	// too, so none is kept when a stream may hold only one: the gap may never be filled, and no program can free it.
	taken := r.data.Len() + (r.earlyCount+1)*packet.Size
	if taken >= c.pool.Allowance(2*c.ReceiveBuffer) || r.earlyCount >= maxEarly || !r.held.hasRoomFor(gap) {
		return false
	}
	first := c.pool.Copy(0, data.After(gap.Start.Minus(numbers.Start)).First(gap.Len()))
	if first == nil {
		return false
	}
	var last *packet.Buffer
	for b, seq := first, gap.Start; b != nil; b = b.Next() {
		last, b.Seq, seq = b, seq, seq.Add(len(b.Bytes()))
		r.earlyCount++
	}
	r.insertEarly(first, last)
	r.held.add(gap)
	r.newest = gap.Start
	return true
}

func (r *receiver) insertEarly(first, last *packet.Buffer) {
	if r.early == nil || first.Seq.Before(r.early.Seq) {
		last.SetNext(r.early)
		r.early = first
	} else {
		before := r.early
		if r.lastEarly.Seq.Before(first.Seq) {
			before = r.lastEarly
		}
		for before.Next() != nil && before.Next().Seq.Before(first.Seq) {
			before = before.Next()
		}
		last.SetNext(before.Next())
		before.SetNext(first)
	}
	if last.Next() == nil {
		r.lastEarly = last
	}
}

func (r *receiver) dropEarly(pool *packet.Pool) {
	pool.Free(r.early)
	r.early, r.earlyCount, r.held.count = nil, 0, 0
}

func (r *receiver) clear(pool *packet.Pool) {
	r.data.Clear(pool)
	r.dropEarly(pool)
}

// describeHeld gives a header the blocks that have come early, the newest first.
func (r *receiver) describeHeld(h *wire.TCP) {
	const most = 3 // beside a timestamp
	for _, newest := range [...]bool{true, false} {
		for i := r.held.count - 1; i >= 0 && h.SACKCount < most; i-- {
			block := r.held.at[i]
			if newest == (!r.newest.Before(block.Start) && r.newest.Before(block.End)) {
				h.SACKs[h.SACKCount] = block
				h.SACKCount++
			}
		}
	}
}

// Consume drops n bytes that the program has read, and tells the peer if that has opened the window far.
func (c *Conn) Consume(n int) {
	r := &c.rcv
	r.data.Drop(c.pool, n)
	if open := r.edge.Minus(r.next); c.state >= Established && !r.finished && c.nextEdge().Minus(r.next) > 2*max(open, 0) {
		c.ackDue = max(c.ackDue, ackSoon)
	}
}

func (c *Conn) receiveScale() int {
	if c.scale {
		return windowScale
	}
	return 0
}

// nextEdge returns how far the peer may send now. It moves on only by steps that are worth a packet (RFC 9293, 3.8.6.2.2).
func (c *Conn) nextEdge() wire.Seq {
	r := &c.rcv
	allowed := c.pool.Allowance(c.ReceiveBuffer)
	edge := r.next.Add(min(allowed-r.data.Len(), math.MaxUint16<<c.receiveScale()))
	if edge.Minus(r.edge) < min(allowed/2, c.mss) || edge.Before(r.next) {
		return r.edge
	}
	return edge
}

// advertise returns the window for a header.
func (c *Conn) advertise() uint16 {
	c.rcv.edge = c.nextEdge()
	return uint16(max(c.rcv.edge.Minus(c.rcv.next), 0) >> c.receiveScale())
}

// synWindow is the window in a SYN, which is never scaled.
func (c *Conn) synWindow() int { return min(c.pool.Allowance(c.ReceiveBuffer), math.MaxUint16) }
