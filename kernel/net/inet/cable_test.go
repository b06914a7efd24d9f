package inet_test

import (
	"testing"
	"time"

	"github.com/lagom-os/lagom/kernel/net/netsim"
	"github.com/lagom-os/lagom/kernel/net/wire"
)

func TestEveryByteCrossesABadCable(t *testing.T) {
	for _, c := range []struct {
		name   string
		config netsim.Config
		buffer int
	}{
		{"plain", netsim.Config{}, 512 << 10},
		{"with offloads", netsim.Config{Offloads: true}, 512 << 10},
		{"with the least buffers", netsim.Config{}, 4 << 10},
		{"with little memory", netsim.Config{Memory: 1 << 20}, 512 << 10},
	} {
		t.Run(c.name, func(t *testing.T) {
			for percent := range uint64(11) {
				w := netsim.NewWorld()
				a, b := w.NewMachine(1, c.config), w.NewMachine(2, c.config)
				a.Defaults.SendBuffer, a.Defaults.ReceiveBuffer = c.buffer, c.buffer
				b.Defaults.ReceiveBuffer, b.Defaults.NoDelay = c.buffer, false
				if err := w.Trial(a, b, float64(percent)/100, 20, percent); err != nil {
					t.Errorf("at %d%% loss: %v", percent, err)
				}
			}
		})
	}
}

func TestTransferKeepsUpItsRate(t *testing.T) {
	const size = 8 << 20
	for _, c := range []struct {
		name  string
		loss  float64
		least float64 // Mbit/s
	}{
		{"a clean cable is filled", 0, 85},
		// The model of Mathis et al. gives 1.22 MSS / (RTT √p), which is 14.
		{"1% loss costs what it costs any Reno", 0.01, 12},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := netsim.NewWorld()
			a, b := w.NewMachine(1, netsim.Config{}), w.NewMachine(2, netsim.Config{})
			w.Join(a, b, netsim.Cable{Delay: 5 * time.Millisecond, Loss: c.loss}, 1)
			took, err := w.Complete(netsim.Exchange{Client: a, Server: b, To: wire.AddrPort{Addr: b.IPv4(), Port: 80}, Up: size, Down: 1})
			if rate := 8 * size / took.Seconds() / 1e6; err != nil || rate < c.least {
				t.Errorf("%.1f Mbit/s, %v; want %v or more", rate, err, c.least)
			}
		})
	}
}

func TestLoopbackNeedsNoTimer(t *testing.T) {
	w := netsim.NewWorld()
	m := w.NewMachine(1, netsim.Config{})
	var exchanges []netsim.Exchange
	for i, to := range []wire.Addr{wire.Loopback4, wire.Loopback6, m.IPv4(), m.IPv6()} {
		exchanges = append(exchanges, netsim.Exchange{Client: m, Server: m, To: wire.AddrPort{Addr: to, Port: wire.Port(80 + i)}, Up: 2 << 20, Down: 1 << 20})
	}
	if took, err := w.Complete(exchanges...); took != 0 || err != nil {
		t.Errorf("it took %v: %v", took, err)
	}
	w.Run(0)
	if err := m.Leaks(); err != nil {
		t.Error(err)
	}
}
