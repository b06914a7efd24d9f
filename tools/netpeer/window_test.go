package netpeer

import (
	"testing"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel/net/netsim"
	"github.com/lagom-os/lagom/kernel/net/wire"
)

// A tapped host has its frames shown to a function, which says whether each may pass.
type tapped struct {
	netsim.Host
	passes func(netsim.Frame) bool
}

func (h tapped) Plug(out func(frame []byte)) {
	h.Host.Plug(func(frame []byte) {
		if h.passes(netsim.ReadFrame(frame)) {
			out(frame)
		}
	})
}

// flights returns how many segments a sender puts on a long cable in each round trip, when only its tenth is lost.
func flights(t *testing.T, sender maker) (segments []int) {
	const roundTrip, lostSegment = 100 * time.Millisecond, 10
	w := netsim.NewWorld()
	var sent int
	var lastAt abi.Time
	a := tapped{sender(t, w, 1), func(f netsim.Frame) bool {
		if f.IP.Protocol != wire.ProtocolTCP {
			return true
		}
		if _, data := f.TCP(); len(data) == 0 {
			return true
		}
		if w.Now().Since(lastAt) > roundTrip/2 {
			segments = append(segments, 0)
		}
		segments[len(segments)-1]++
		sent, lastAt = sent+1, w.Now()
		return sent != lostSegment
	}}
	b := gVisorWith("reno")(t, w, 2)
	w.Join(a, b, netsim.Cable{Delay: roundTrip / 2}, 0)
	if _, err := w.Complete(netsim.Exchange{Client: a, Server: b, To: wire.AddrPort{Addr: b.IPv4(), Port: 80}, Up: 512 << 10, Down: 1, Answers: true}); err != nil {
		t.Fatal(err)
	}
	return segments
}

// After a loss, RFC 5681 (3.1) lets the window grow by no more than a segment in each round trip. gVisor's Reno counts
// acknowledged segments to that end, in updateCongestionAvoidance:
//
//	if r.s.SndCAAckCount >= r.s.SndCwnd {
//		r.s.SndCwnd += r.s.SndCAAckCount / r.s.SndCwnd
//		r.s.SndCAAckCount = r.s.SndCAAckCount % r.s.SndCwnd
//	}
//
// The remainder is taken by the window that has just been raised, and 10 % 11 is 10. So the count is not cleared, each
// further acknowledgement adds a segment, and the window doubles in each round trip as it does in slow start.
func TestWindowGrowsByASegmentInEachRoundTrip(t *testing.T) {
	steepest := func(name string, sender maker) (growth int) {
		const recovered = 3 // round trips
		segments := flights(t, sender)
		t.Logf("%s sends %v", name, segments)
		for i := recovered + 1; i < len(segments); i++ {
			growth = max(growth, segments[i]-segments[i-1])
		}
		return growth
	}
	if growth := steepest("Lagom", lagom); growth != 1 {
		t.Errorf("Lagom's window grows by up to %d segments", growth)
	}
	if steepest("gVisor's Reno", gVisorWith("reno")) <= 2 {
		t.Error("gVisor's Reno has been mended, so TestThroughputUnderLossIsNearGVisors should hold Lagom to it")
	}
}
