package tcp

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/net/wire"
)

// FuzzSegmentsAndCalls plays a peer that may say anything but wrong bytes. The first two bytes choose how the
// connection opens, and each further eight are a step.
func FuzzSegmentsAndCalls(f *testing.F) {
	for seed := range byte(100) {
		steps := make([]byte, 2+8*60)
		rand.NewChaCha8([32]byte{seed}).Read(steps)
		f.Add(steps)
	}
	f.Fuzz(func(t *testing.T, steps []byte) {
		if len(steps) < 2 || len(steps) > 2000 {
			return
		}
		r := newRig(t, wire.Seq(steps[0])<<31-3000)
		r.openAs(steps[1])
		for step := range slices.Chunk(steps[2:], 8) {
			r.stepAs(append(slices.Clone(step), make([]byte, 8)...))
			r.flush()
			r.sent = nil
			r.checkInvariants()
		}
		r.finish()
	})
}

func (r *rig) openAs(bits byte) {
	bit := func(n int) bool { return bits>>n&1 != 0 }
	syn := wire.TCP{Flags: wire.SYN, Window: 20000, MSS: 1000, SACKPermitted: bit(0), Timestamped: bit(1), Scales: bit(2)}
	r.NoDelay, r.KeepAlive, r.KeepIdle, r.KeepInterval, r.KeepCount = bit(3), bit(4), time.Second, time.Second, 3
	if bit(5) {
		r.link.Burst = 8000
	}
	r.Connect(r.now, r.link)
	r.flush()
	if bit(6) || bit(7) {
		syn.Flags, syn.Ack = wire.SYN|wire.ACK, 1
	}
	r.input(sent{TCP: syn})
	r.flush()
}

func (r *rig) stepAs(b []byte) {
	switch size := 1 + int(b[1])*int(b[2])/4; b[0] % 32 {
	case 0, 1, 2, 3:
		if r.CanWrite() && r.Room() > 0 {
			r.write(min(size, r.Room()))
		}
	case 4, 5:
		if n := min(size, r.Unread().Len); n > 0 {
			r.consume(n)
		}
	case 6, 7, 8:
		r.pass(time.Millisecond << (b[1] % 13))
	case 9:
		r.hog(int(b[1]%5) * poolBuffers / 4 * 99 / 100)
	case 10:
		r.TooBig(r.snd.unacked, 512+int(b[1]))
	case 11:
		if b[1] < 64 {
			r.Orphan(r.now)
		} else {
			r.CloseWrite()
		}
	default:
		r.input(r.segmentNear(b))
	}
}

// segmentNear returns one whose numbers are usually close to those that the Conn expects.
func (r *rig) segmentNear(b []byte) sent {
	offset := func(b byte) int { return [...]int{0, 0, 0, 0, 1, 500, 500, -300}[b%8] * int(b/8) }
	unacked := r.snd.unacked - r.origin
	s := sent{Len: [...]int{0, 0, 1, 100}[b[1]%4] * int(b[1]/4)}
	s.Seq, s.Ack = (r.rcv.next - r.origin - peerShift).Add(offset(b[2])), unacked.Add(offset(b[3]))
	s.Window = [...]uint16{0, 300, 20000, 20000}[b[4]%4]
	s.Timestamped, s.Timestamp, s.Echo = b[4]&4 != 0, wire.Seq(b[4]>>3), wire.Seq(b[4])
	s.Flags = wire.ACK
	if b[5] < 16 {
		s.Flags ^= wire.Flags(b[5]&7 | b[5]&8<<1)
	}
	if b[6]%2 != 0 {
		start := unacked.Add(offset(b[6] >> 1))
		s.SACKCount, s.SACKs[0] = 1, wire.Range{Start: start, End: start.Add(offset(b[7]))}
	}
	return s
}

func (r *rig) checkInvariants() {
	s := &r.snd
	switch {
	case r.state == Closed:
	case s.resent.Before(s.unacked) || s.lostEnd.Before(s.resent) || s.next.Before(s.lostEnd) || s.end().Before(s.next):
		r.fail("the marks are out of order: %+v", *s)
	case s.unacked != s.end() && r.resendAt == abi.Never:
		r.fail("it has something to deliver, and no timer: %+v", *s)
	case r.state >= Established && s.window < r.mss:
		r.fail("its window of %d holds no segment", s.window)
	case r.Unread().Len > r.ReceiveBuffer:
		r.fail("it holds %d bytes", r.Unread().Len)
	}
}
