package netpeer

import (
	"flag"
	"fmt"
	"math"
	"testing"
	"time"

	"gvisor.dev/gvisor/pkg/tcpip"

	"github.com/lagom-os/lagom/kernel/net/netsim"
	"github.com/lagom-os/lagom/kernel/net/wire"
)

var firstSeed = flag.Uint64("seed", 0, "the first of the seeds")

func TestEveryByteArrivesAndNothingLeaks(t *testing.T) {
	const trials, connections = 200, 50
	for i := range uint64(trials) {
		seed := *firstSeed + i
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			w := netsim.NewWorld()
			ours, theirs := w.NewMachine(1, netsim.Config{Offloads: seed%2 == 0}), newGVisor(w, 2, "reno")
			defer theirs.stop()
			theirs.dropTailProbes()
			if seed%5 == 0 {
				theirs.dropSACK()
			}
			if seed%3 == 0 {
				ours.Defaults.ReceiveBuffer, ours.Defaults.NoDelay = 8<<10, false
			}
			if err := w.Trial(ours, theirs, float64(seed%11)/100, connections, seed); err != nil {
				t.Errorf("at %d%% loss: %v", seed%11, err)
			}
		})
	}
}

// A maker makes one kind of host.
type maker func(*testing.T, *netsim.World, netsim.Station) netsim.Host

func lagom(_ *testing.T, w *netsim.World, at netsim.Station) netsim.Host {
	return w.NewMachine(at, netsim.Config{})
}

func gVisorWith(congestion tcpip.CongestionControlOption) maker {
	return func(t *testing.T, w *netsim.World, at netsim.Station) netsim.Host {
		g := newGVisor(w, at, congestion)
		t.Cleanup(g.stop)
		return g
	}
}

const loss = 0.01

// rate returns the Mbit/s of some transfers at that loss.
func rate(t *testing.T, sender, receiver maker, roundTrip time.Duration) float64 {
	const transfers, size = 2, 8 << 20
	var total time.Duration
	for i := range uint64(transfers) {
		w := netsim.NewWorld()
		a, b := sender(t, w, 1), receiver(t, w, 2)
		w.Join(a, b, netsim.Cable{Delay: roundTrip / 2, Loss: loss}, *firstSeed+i)
		took, err := w.Complete(netsim.Exchange{Client: a, Server: b, To: wire.AddrPort{Addr: b.IPv4(), Port: 80}, Up: size, Down: 1, Answers: true})
		if err != nil {
			t.Fatal(err)
		}
		total += took
	}
	return 8 * transfers * size / total.Seconds() / 1e6
}

// mathisRate returns the Mbit/s of a sender that halves its window at a loss and adds a segment in each round trip, as
// RFC 5681 says, when nothing else holds it back (Mathis and others, 1997).
func mathisRate(roundTrip time.Duration) float64 {
	const segmentBits = 8 * (netsim.MTU - wire.IPv4Size - wire.TCPSize - wire.TimestampSize)
	return segmentBits / roundTrip.Seconds() * math.Sqrt(1.5/loss) / 1e6
}

// At 1 ms the cable is the limit, and beyond that the congestion window. There gVisor's Reno is no measure of a sender:
// see TestWindowGrowsByASegmentInEachRoundTrip. So Lagom's is held to the rate that RFC 5681 allows instead.
func TestThroughputUnderLossIsNearGVisors(t *testing.T) {
	for _, congestion := range []tcpip.CongestionControlOption{"cubic", "reno"} {
		for _, roundTrip := range []time.Duration{time.Millisecond, 10 * time.Millisecond, 50 * time.Millisecond} {
			t.Run(fmt.Sprint(congestion, "/", roundTrip), func(t *testing.T) {
				gVisor := gVisorWith(congestion)
				own, sending, receiving := rate(t, gVisor, gVisor, roundTrip), rate(t, lagom, gVisor, roundTrip), rate(t, gVisor, lagom, roundTrip)
				t.Logf("gVisor to itself %.1f Mbit/s, from Lagom %.1f (%.0f%%), to Lagom %.1f (%.0f%%)", own, sending, 100*sending/own, receiving, 100*receiving/own)
				par := own
				if congestion == "reno" && roundTrip > time.Millisecond {
					par = mathisRate(roundTrip)
					t.Logf("RFC 5681 allows %.1f, of which gVisor sends %.0f%% and Lagom %.0f%%", par, 100*own/par, 100*sending/par)
				}
				if receiving < 0.8*own || sending < 0.8*par {
					t.Error("that is under 80%")
				}
			})
		}
	}
}
