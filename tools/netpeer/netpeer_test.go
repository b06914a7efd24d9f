package netpeer

import (
	"flag"
	"fmt"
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

// rate returns the Mbit/s of some transfers at 1% loss.
func rate(t *testing.T, sender, receiver maker, roundTrip time.Duration) float64 {
	const transfers, size = 2, 8 << 20
	var total time.Duration
	for i := range uint64(transfers) {
		w := netsim.NewWorld()
		a, b := sender(t, w, 1), receiver(t, w, 2)
		w.Join(a, b, netsim.Cable{Delay: roundTrip / 2, Loss: 0.01}, *firstSeed+i)
		took, err := w.Complete(netsim.Exchange{Client: a, Server: b, To: wire.AddrPort{Addr: b.IPv4(), Port: 80}, Up: size, Down: 1, Answers: true})
		if err != nil {
			t.Fatal(err)
		}
		total += took
	}
	return 8 * transfers * size / total.Seconds() / 1e6
}

// gVisor's Reno is no fair measure of a sender where the congestion window is the limit. Its updateCongestionAvoidance
// takes the remainder by the window that it has just raised, so from then on the window grows by a segment for each
// acknowledgement, where RFC 5681 allows one for each round trip. Those figures are shown, and not judged.
func TestThroughputUnderLossIsNearGVisors(t *testing.T) {
	for _, c := range []struct {
		congestion   tcpip.CongestionControlOption
		roundTrip    time.Duration
		judgesSender bool
	}{
		{"cubic", time.Millisecond, true},
		{"cubic", 10 * time.Millisecond, true},
		{"cubic", 50 * time.Millisecond, true},
		{"reno", time.Millisecond, true},
		{"reno", 10 * time.Millisecond, false},
		{"reno", 50 * time.Millisecond, false},
	} {
		t.Run(fmt.Sprint(c.congestion, "/", c.roundTrip), func(t *testing.T) {
			gVisor := gVisorWith(c.congestion)
			own, sending, receiving := rate(t, gVisor, gVisor, c.roundTrip), rate(t, lagom, gVisor, c.roundTrip), rate(t, gVisor, lagom, c.roundTrip)
			t.Logf("gVisor to itself %.1f Mbit/s, from Lagom %.1f (%.0f%%), to Lagom %.1f (%.0f%%)", own, sending, 100*sending/own, receiving, 100*receiving/own)
			if receiving < 0.8*own || c.judgesSender && sending < 0.8*own {
				t.Error("that is under 80%")
			}
		})
	}
}
