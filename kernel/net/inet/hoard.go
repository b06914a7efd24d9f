package inet

import (
	"syscall"

	"github.com/lagom-os/lagom/internal/abi"
)

// This file takes memory back from peers that do not read.
//
// TCP must keep what it has been given until the peer acknowledges it, and a peer may put that off for ever. The Pool
// lets each hold less as it fills, but never nothing, so thousands of them would still fill it. As a last resort they
// are reset, which RFC 6429 allows. The one that has gone longest without taking a byte is first, so a slow reader
// outlasts all that have stopped.

// noteStall keeps the Stack's stalled connections in that order.
func (st *Stack) noteStall(s *Socket) {
	c := &s.Conn
	if !c.Stalled() || c.Acknowledged() != s.stalledAt {
		st.stalled.Remove(&s.inStalled)
	}
	if c.Stalled() && !s.inStalled.Listed() {
		s.stalledAt = c.Acknowledged()
		st.stalled.Append(s, &s.inStalled)
	}
}

// resetHoarders frees more Buffers than one call can have taken from a Critical Pool, unless less will do.
func (st *Stack) resetHoarders() {
	const most = 4
	for range most {
		s := st.stalled.First()
		if s == nil || !st.pool.Critical() {
			return
		}
		st.stalled.Remove(&s.inStalled)
		if s.Conn.Stalled() { // an acknowledgement may have come in a Work that has not ended
			st.drop(nil, abi.DropStalled)
			s.Conn.Abort()
			s.Conn.Err = syscall.ECONNABORTED
			s.schedule()
		}
	}
}
