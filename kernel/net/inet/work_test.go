package inet_test

import (
	"testing"
	"time"

	"github.com/lagom-os/lagom/kernel/net/inet"
	"github.com/lagom-os/lagom/kernel/net/netsim"
)

func TestTimerRingsOnTime(t *testing.T) {
	const timeout = 200*time.Millisecond + time.Microsecond // after a handshake that took no time
	for _, c := range []struct {
		name      string
		meanwhile func(*rig, *netsim.Socket)
	}{
		{"though a later one was set", func(*rig, *netsim.Socket) {}},
		{"for a new owner", func(r *rig, s *netsim.Socket) { s.SetOwner(&r.Nobody) }},
		{"after the program has closed it", func(r *rig, s *netsim.Socket) {
			s.Close()
			r.take(1)
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, netsim.Config{}).meet()
			r.Defaults.KeepAlive, r.Defaults.KeepIdle = true, time.Hour
			s, ack := r.call(r.onPort(tcp, 80), 1000)
			r.world.Run(2 * time.Second) // past the handshake's timer
			s.Write([]byte("lost"))
			r.take(1)
			c.meanwhile(r, s)
			r.world.Run(timeout - 1)
			r.take(0)
			r.world.Run(1)
			equal(r, "what goes again", r.takeTCP().Seq, ack.Ack)
		})
	}
}

func TestOwnerRetiresOnceItsDataIsDelivered(t *testing.T) {
	r := newRig(t, netsim.Config{}).meet()
	l := r.onPort(tcp, 80)
	s, ack := r.call(l, 1000)
	s.Write([]byte("last"))
	s.Close()
	l.Close()
	r.Program.Retire()
	check := func(when string, retired, undelivered bool) {
		equal(r, when, [2]bool{r.Program.Retired(), r.Undelivered()}, [2]bool{retired, undelivered})
	}
	check("with data on its way", false, true)
	ack.Ack += 4
	r.arrive(r.segment(ack, ""))
	check("with only the FIN", true, true)
	ack.Ack++
	r.arrive(r.segment(ack, ""))
	check("with nothing", true, false)
}

// The lock is dropped between steps, so one thread may close a socket that is in another's Work.
func TestSocketOutlivesAWorkThatHoldsIt(t *testing.T) {
	r := newRig(t, netsim.Config{}).meet()
	l := r.onPort(tcp, 80)
	s, ack := r.call(l, 1000)
	l.Close()
	r.Deliver(r.segment(ack, "unread").Bytes())
	r.Call(func(w *inet.Work) {
		r.Serve(w, &r.Program)
		s.Close()
		equal(r, "sockets meanwhile", r.Sockets.Live(), 1)
	})
	equal(r, "sockets afterwards", r.Sockets.Live(), 0)
}
