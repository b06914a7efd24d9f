package inet

import (
	"math"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/net/packet"
)

// A datagram is one that is coming in fragments. They are its chain, in order, so nothing is copied.
type datagram struct {
	first  *packet.Buffer // nil if the slot is free
	pieces int
	held   int // bytes
	size   int // 0 until the last fragment has come
	until  abi.Time
}

const (
	reassemblyTime = 15 * time.Second
	maxFragments   = 128
)

func sameDatagram(a, b *packet.Buffer) bool {
	return a.Fragment.ID == b.Fragment.ID && a.From.Addr == b.From.Addr && a.To.Addr == b.To.Addr && a.Protocol == b.Protocol
}

// datagramFor returns a fragment's. If that is new and no slot is free, the oldest is given up.
func (st *Stack) datagramFor(p *packet.Buffer) *datagram {
	oldest := &st.reassembly[0]
	for i := range st.reassembly {
		d := &st.reassembly[i]
		if d.first != nil && sameDatagram(d.first, p) {
			return d
		}
		if d.until < oldest.until {
			oldest = d
		}
	}
	st.giveUp(oldest)
	oldest.until = st.Now.Add(reassemblyTime)
	st.choresBy(oldest.until)
	return oldest
}

func (st *Stack) giveUp(d *datagram) {
	st.dropped[abi.DropFragment] += uint64(d.pieces)
	st.pool.Free(d.first)
	*d = datagram{}
}

func extent(p *packet.Buffer) (start, end int) {
	return int(p.Fragment.Offset), int(p.Fragment.Offset) + len(p.Bytes())
}

// reassemble takes over a fragment. One that overlaps another, but for an exact repeat, spoils its datagram (RFC 5722).
func (st *Stack) reassemble(p *packet.Buffer) {
	start, end := extent(p)
	if end == start || end > math.MaxUint16 || p.Fragment.More && end%8 != 0 {
		st.drop(p, abi.DropMalformed)
		return
	}
	d := st.datagramFor(p)
	var before *packet.Buffer
	after, beforeEnd := d.first, 0
	for after != nil && int(after.Fragment.Offset) < start {
		before, after = after, after.Next()
		_, beforeEnd = extent(before)
	}
	if after != nil {
		if nextStart, nextEnd := extent(after); nextStart == start && nextEnd == end {
			st.drop(p, abi.DropFragment)
			return
		}
	}
	overlaps := beforeEnd > start || after != nil && (int(after.Fragment.Offset) < end || !p.Fragment.More) || d.size != 0 && end > d.size
	if overlaps || d.pieces == maxFragments {
		st.drop(p, abi.DropFragment)
		st.giveUp(d)
		return
	}

	p.SetNext(after)
	if before == nil {
		d.first = p
	} else {
		before.SetNext(p)
	}
	d.pieces, d.held = d.pieces+1, d.held+end-start
	if !p.Fragment.More {
		d.size = end
	}
	if whole := d.first; d.held == d.size {
		*d = datagram{}
		whole.Verified = false
		st.deliver(whole)
	}
}

func (st *Stack) expireDatagrams() {
	for i := range st.reassembly {
		switch d := &st.reassembly[i]; {
		case d.first == nil:
		case d.until <= st.Now:
			st.giveUp(d)
			st.choresBy(st.Now) // one in each step
			return
		default:
			st.choresBy(d.until)
		}
	}
}
