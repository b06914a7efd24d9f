//go:build linux

package main

import (
	"bytes"
	"cmp"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/lagom-os/lagom/sched"
)

// The service and its client speak HTTP over loopback, on one connection. They are actors, so they make
// their own system calls. Package net/http would bring in Go's scheduler, and treble the size of lab.

var (
	httpRequest  = []byte("GET / HTTP/1.1\r\nHost: lab\r\n\r\n")
	httpResponse = []byte("HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nhello\n")

	errGarbled = errors.New("what came over the connection is not what was sent")
	errNoFlood = errors.New("no datagram of the flood arrived")
)

const requestsInRound = 40

func (l *lab) http() error {
	var alone estimate
	almostAlone := func(alone float64) bound { return under(1.2 * alone) }
	for _, test := range []struct {
		name    string
		batch   sched.Setting // nil for no batch job
		flooded bool
		want    func(alone float64) bound
	}{
		{"alone", nil, false, anything},
		{"beside 3 at nice 0", sched.Nice(0), false, func(alone float64) bound { return over(1.5 * alone) }},
		{"beside 3 at nice 19", sched.Nice(19), false, almostAlone},
		{"beside 3 IDLE", sched.Idle, false, almostAlone},
		{"nice 19 and flooded", sched.Nice(19), true, almostAlone},
	} {
		mean, details, err := l.serveHTTP(test.batch, test.flooded)
		if err != nil {
			return err
		}
		if test.batch == nil {
			alone = mean
		}
		l.compare("mean response, "+test.name, test.want, alone, mean, details...)
	}
	return nil
}

// serveHTTP returns the mean time of a response. The director is the client.
func (l *lab) serveHTTP(batch sched.Setting, flooded bool) (mean estimate, details []detail, err error) {
	var all sockets
	defer all.close()
	client, server := all.connection()
	var f flood
	if flooded {
		f.from, f.to = all.datagrams()
	}
	if all.err != nil {
		return mean, nil, all.err
	}

	s := l.newStage()
	s.actor(func() { s.answer(server) })
	if batch != nil {
		s.batchJob(3, batch)
	}
	if flooded {
		s.actor(func() { f.read(s) }, batch)
		s.actor(func() { f.send(s) }, batch, s.control)
	}
	responses, each := make(samples, rounds*requestsInRound), [rounds]time.Duration{}
	err = s.play(func() {
		gaps := rand.New(rand.NewPCG(1, 0)) // a steady rhythm could lock onto the ends of slices
		s.sleep(settleTime)
		for i := 0; i < len(responses) && s.playing(); i++ {
			due := now() + time.Millisecond + time.Duration(gaps.Int64N(int64(2*time.Millisecond)))
			s.sleepUntil(due)
			asked := now()
			s.mayBeStolen(asked - due) // no actor can delay the director
			s.check(client.write(httpRequest))
			s.expectFrom(client, httpResponse)
			responses[i] = now() - asked
			each[i/requestsInRound] += responses[i]
		}
	})
	details = []detail{{"p50", millis(responses.percentile(50))}, {"p99", millis(responses.percentile(99))}, {"max", millis(responses.percentile(100))}}
	if flooded {
		details = append(details, detail{"datagrams sent", count(f.sent)}, detail{"read", count(f.taken)})
	}
	if flooded && f.taken == 0 {
		err = cmp.Or(err, errNoFlood)
	}
	return s.total(each).dividedBy(time.Duration(len(responses))), details, err
}

// answer works for a millisecond on each request, as service.serve does.
func (s *stage) answer(conn socket) {
	for amount := s.workOf(time.Millisecond); s.expectFrom(conn, httpRequest); {
		before := s.cpuTime(0)
		work(amount)
		amount = amount.toward(time.Millisecond, s.cpuTime(0)-before)
		s.check(conn.write(httpResponse))
	}
}

// expectFrom reads a message, and reports false if the play has ended first.
func (s *stage) expectFrom(conn socket, message []byte) bool {
	var room [64]byte
	for got := 0; got < len(message) && s.playing(); {
		n, err := conn.read(room[got:len(message)])
		s.check(err)
		got += n
		if !bytes.Equal(room[:got], message[:got]) {
			s.check(errGarbled)
		}
	}
	return s.playing()
}

// A flood is datagrams for the batch job. Their sender is on the control CPU, and has the batch job's settings in case
// that is the only one. Over loopback it also does the part that is the driver's when a flood comes from the card.
type flood struct {
	from, to    socket
	sent, taken int
}

func (f *flood) send(s *stage) {
	const burst = 4
	datagram := make([]byte, 64)
	s.repeat(func() {
		for range burst {
			s.check(f.from.write(datagram))
		}
		f.sent += burst
	})
}

func (f *flood) read(s *stage) {
	for room := make([]byte, 64); s.playing(); {
		n, err := f.to.read(room)
		s.check(err)
		f.taken += min(n, 1)
	}
}
