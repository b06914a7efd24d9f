// Package tcp is one connection of RFC 9293. It has no clock, no addresses and no lock. Segments and the time go
// in, and its user asks what is to come out:
//
//	c.Input(now, &arrived)            // or Write, Consume, CloseWrite, or Expire once Deadline has come
//	for c.Output(now, &next, true) {  // after any of those
//		transmit(&next)
//	}
//
//	conn.go      the states, and what a program asks for
//	input.go     which segments are believed (RFC 5961, and RFC 7323's timestamps)
//	receive.go   data that arrives, in order or not, and the window
//	output.go    what to send next
//	recovery.go  acknowledgements, loss and congestion (RFC 2018, 5681, 6582, 6675, 8985)
//	timers.go    the round trip's time (RFC 6298), and what happens when nothing does
package tcp

import (
	"syscall"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/net/packet"
	"github.com/lagom-os/lagom/kernel/net/wire"
)

// A State is one of RFC 9293's. A listener is no Conn.
type State uint8

// The states. From Established on, the two ends have agreed on their numbers.
const (
	Closed State = iota
	SynSent
	SynReceived
	Established
	CloseWait
	FinWait1
	FinWait2
	Closing
	LastAck
	TimeWait
)

// A Segment is a header and its data.
type Segment struct {
	wire.TCP
	Data packet.Span
	Cut  int // in one from Output: the most data that may go in a packet
}

// end returns the number after seg's last. SYN and FIN have one each.
func (seg *Segment) end() wire.Seq {
	end := seg.Seq.Add(seg.Data.Len)
	if seg.Has(wire.SYN) {
		end++
	}
	if seg.Has(wire.FIN) {
		end++
	}
	return end
}

// Options are what a program may choose, at any time.
type Options struct {
	SendBuffer, ReceiveBuffer int // in bytes
	NoDelay                   bool
	KeepAlive                 bool
	KeepIdle, KeepInterval    time.Duration
	KeepCount                 int
	UserTimeout               time.Duration // for data to be acknowledged; 0 for the default
}

// A Path is what the link allows, and what makes a connection's numbers hard to guess.
type Path struct {
	MSS       int      // the most that follows a header without options
	Burst     int      // the most data in a segment that the link will cut up, or 0
	Local     bool     // the peer is on this machine, so an acknowledgement costs too little to be worth delaying
	ISS       wire.Seq // the SYN's number
	ClockBase wire.Seq // of its timestamps
}

// A Conn is a connection. The zero Conn is Closed, and needs Init.
type Conn struct {
	Options
	// Err is why it has ended, until its user has told the program.
	Err syscall.Errno

	pool      *packet.Pool
	path      Path
	state     State
	orphan    bool          // no program has it any more
	softError syscall.Errno // what ICMP last said, which is reported only if it times out

	// What the handshake has agreed on.
	mss                      int // the most data in a packet
	sacks, timestamps, scale bool

	// What Output owes.
	synDue, resetDue, probeDue bool
	ackDue                     urgency

	snd sender
	rcv receiver
	timers
}

// An urgency is that of an acknowledgement.
type urgency uint8

const (
	noAck   urgency = iota
	ackSoon         // once the segments that have arrived together have all been seen
	ackNow
)

// Init readies a Closed Conn.
func (c *Conn) Init(pool *packet.Pool) {
	c.rcv.clear(pool)
	options := c.Options
	*c = Conn{}
	c.Options, c.pool, c.resendAt, c.ackAt, c.timeout = options, pool, abi.Never, abi.Never, firstTimeout
}

// State returns c's.
func (c *Conn) State() State { return c.state }

// Connect begins an active open.
func (c *Conn) Connect(now abi.Time, path Path) {
	c.begin(now, path, SynSent)
	c.sacks, c.timestamps, c.scale = true, true, true // so the SYN offers them
}

// Accept begins a passive open, in answer to a SYN.
func (c *Conn) Accept(now abi.Time, path Path, syn *wire.TCP) {
	c.begin(now, path, SynReceived)
	c.agree(now, syn)
}

// Resume is Accept for a SYN that has been answered already, with a cookie.
func (c *Conn) Resume(now abi.Time, path Path, syn *wire.TCP) {
	c.Accept(now, path, syn)
	c.Output(now, new(Segment), true)
	c.timing = false
}

func (c *Conn) begin(now abi.Time, path Path, state State) {
	c.path, c.state, c.synDue, c.mss = path, state, true, path.MSS
	s := &c.snd
	s.unacked, s.next, s.first = path.ISS, path.ISS+1, path.ISS+1
	s.lostEnd, s.resent, s.smallEnd = s.unacked, s.unacked, s.unacked
	c.heardAt, c.progressAt = now, now
}

// leastMSS keeps a peer from asking for packets that are all header.
const leastMSS = 64

// agree takes in the peer's SYN.
func (c *Conn) agree(now abi.Time, syn *wire.TCP) {
	const defaultMSS = 536
	c.sacks, c.timestamps, c.scale = syn.SACKPermitted, syn.Timestamped, syn.Scales
	c.mss = min(c.path.MSS, defaultMSS)
	if syn.MSS != 0 {
		c.mss = min(c.path.MSS, max(int(syn.MSS), leastMSS))
	}
	c.mss -= c.timestampRoom()
	c.snd.scale = syn.Scale
	c.snd.setWindow(syn, 0)
	c.rcv.next, c.rcv.acked = syn.Seq+1, syn.Seq+1
	c.rcv.edge = c.rcv.next.Add(c.synWindow())
	c.rcv.recent, c.heardAt = syn.Timestamp, now
}

func (c *Conn) timestampRoom() int {
	if c.timestamps {
		return wire.TimestampSize
	}
	return 0
}

// establish follows the acknowledgement of c's SYN.
func (c *Conn) establish(now abi.Time, seg *Segment) {
	c.snd.congestion = congestion{window: initialWindow * c.mss, threshold: unbounded}
	if c.resends > 0 { // RFC 5681, 3.1
		c.snd.window = c.mss
	}
	c.snd.advance(seg.Ack)
	c.noteProgress(now, seg)
	c.state, c.synDue, c.resendAt = Established, false, abi.Never
	if c.snd.ended {
		c.state = FinWait1
	}
}

// CanWrite reports whether c is in a state to take data.
func (c *Conn) CanWrite() bool { return c.state == Established || c.state == CloseWait }

// Room returns how much more Write should be given.
func (c *Conn) Room() int { return max(c.pool.Allowance(c.SendBuffer)-c.snd.data.Len(), 0) }

// Roomy reports whether there is enough Room to wake a writer for.
func (c *Conn) Roomy() bool { return 2*c.Room() >= c.snd.data.Len() }

// Write takes over a chain of data to send. c must be able to: see CanWrite.
func (c *Conn) Write(data *packet.Buffer) { c.snd.data.Adopt(c.pool, data) }

// Unread returns the data that has arrived in order. It stays until it is consumed, or c is orphaned.
func (c *Conn) Unread() packet.Span { return c.rcv.data.All() }

// Unsent returns how many bytes the peer has yet to acknowledge.
func (c *Conn) Unsent() int { return c.snd.data.Len() }

// Stalled reports whether c holds data because of its peer, which has no room for it or has let a time-out pass.
func (c *Conn) Stalled() bool {
	s := &c.snd
	return s.data.Len() > 0 && (s.edge.Before(s.dataEnd()) || c.resends > 0)
}

// Acknowledged returns the number up to which the peer has everything.
func (c *Conn) Acknowledged() wire.Seq { return c.snd.unacked }

// Delivered reports whether the peer has all that it will get, the FIN too if there is one.
func (c *Conn) Delivered() bool {
	return c.state == Closed || c.snd.data.Len() == 0 && c.snd.unacked == c.snd.end()
}

// ReadEnded reports whether nothing is to come after what is Unread.
func (c *Conn) ReadEnded() bool { return c.rcv.ended }

// WriteEnded reports whether c will take no more data.
func (c *Conn) WriteEnded() bool { return c.snd.ended }

// CloseRead has a reader see the end, though the peer is not told.
func (c *Conn) CloseRead() { c.rcv.ended = true }

// CloseWrite sends a FIN after the data.
func (c *Conn) CloseWrite() {
	c.snd.ended = true
	switch c.state {
	case SynSent:
		c.end(syscall.ECONNRESET)
	case Established:
		c.state = FinWait1
	case CloseWait:
		c.state = LastAck
	}
}

// Orphan says that the program has closed c. If it has left data unread the peer must know, and gets a reset.
func (c *Conn) Orphan(now abi.Time) {
	c.orphan, c.progressAt = true, now
	if c.rcv.data.Len() > 0 {
		c.Abort()
	}
	c.rcv.clear(c.pool)
	c.CloseWrite()
}

// Abort ends c at once, and resets the peer if that is waiting for anything.
func (c *Conn) Abort() {
	c.resetDue = c.resetDue || c.state != Closed && c.state != SynSent && c.state != TimeWait
	c.end(0)
}

// end leaves c with nothing but what its program has yet to read.
func (c *Conn) end(err syscall.Errno) {
	if err != 0 {
		c.Err = err
	}
	c.state, c.snd.ended, c.rcv.ended = Closed, true, true
	c.resendAt, c.ackAt = abi.Never, abi.Never
	c.snd.data.Clear(c.pool)
	c.rcv.dropEarly(c.pool)
}

// Finished reports whether c is Closed, and has nothing left to send.
func (c *Conn) Finished() bool { return c.state == Closed && !c.resetDue }

// Supersedes reports whether a segment opens a new connection in place of c, which is then in TIME-WAIT (RFC 6191).
func (c *Conn) Supersedes(h *wire.TCP) bool {
	newer := c.rcv.next.Before(h.Seq) || c.timestamps && h.Timestamped && c.rcv.recent.Before(h.Timestamp)
	return c.state == TimeWait && h.Flags&(wire.SYN|wire.ACK|wire.RST) == wire.SYN && newer
}

// Unreachable passes on an ICMP error about the segment with some number. It ends only a handshake (RFC 5461).
func (c *Conn) Unreachable(seq wire.Seq, err syscall.Errno) {
	switch {
	case !c.snd.inFlight(seq):
	case c.state == SynSent:
		c.end(err)
	default:
		c.softError = err
	}
}

// TooBig passes on that the segment with some number must not exceed an MSS. It reports whether that is believed.
func (c *Conn) TooBig(seq wire.Seq, mss int) bool {
	mss -= c.timestampRoom()
	if c.state < Established || !c.snd.inFlight(seq) || mss >= c.mss {
		return false
	}
	c.mss = mss
	c.snd.resendAll() // it is no sign of congestion
	return true
}

// Status is for a person to look at.
type Status struct {
	MSS, Window int
	RoundTrip   time.Duration
	Resent      uint32 // segments
}

// Status describes c.
func (c *Conn) Status() Status { return Status{c.mss, c.snd.window, c.roundTrip, c.snd.resentCount} }
