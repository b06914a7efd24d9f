package selftest

import (
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/rq"
)

// A ping is one sample at a time, between the leader and a waiter.
type ping struct {
	sent, answered atomic.Uint32
	answer         kernel.Event
	ranAt          rq.Time
	lag            time.Duration
}

func answerPings(w *worker) {
	p := &w.crew.ping
	for {
		w.await(rq.Never, func() bool { return p.sent.Load() != p.answered.Load() })
		now := kernel.Now()
		if w.crew.over.Load() {
			return
		}
		p.ranAt, p.lag = now, w.Status().WokeWith
		p.answered.Add(1)
		p.answer.Signal()
	}
}

// answerTimeOut is far beyond any wake-up, however crowded the host.
const answerTimeOut = 2 * time.Second

var latencies, lags [abi.MaxProbeSamples]time.Duration

// measure wakes a waiter beside spinners on r.CPU, from the caller's CPU, for
// r.Samples times and atLeast so long. It reports whether every wake-up arrived.
func (c *crew) measure(r *abi.Probe, atLeast time.Duration) bool {
	for range r.Spinners {
		c.hire("spinner", r.CPU, 0, spin)
	}
	waiter := c.hire("waiter", r.CPU, 0, answerPings)
	if c.short {
		return true
	}
	if !poll(answerTimeOut, func() bool { return waiter.Status().RunState == rq.Sleeping }) {
		return false
	}
	spinners := c.workers[:r.Spinners]
	for i, w := range spinners {
		r.Ran[i] = -w.Status().Counters.OnCPU
	}
	end := kernel.Now().Add(atLeast)

	// A steady rhythm could lock onto the end of a slice, and hide a wait for it.
	gaps, p := random(1+r.Spinners), &c.ping
	giveUp := kernel.Now().Add(time.Second + time.Duration(r.Samples)*6*time.Millisecond)
	for i := range r.Samples {
		if i > 0 && kernel.Now() > giveUp {
			r.Samples = i
			break
		}
		kernel.Sleep(200*time.Microsecond + gaps.below(abi.DefaultSlice))
		start := kernel.Now()
		sent := p.sent.Add(1)
		waiter.called.Signal()
		if p.answer.Await(&testWait, start.Add(answerTimeOut), func() bool { return p.answered.Load() == sent }) != kernel.Ready {
			return false
		}
		latencies[i], lags[i] = p.ranAt.Since(start), p.lag
	}

	kernel.Sleep(end.Since(kernel.Now()))
	for i, w := range spinners {
		r.Ran[i] += w.Status().Counters.OnCPU
	}
	slices.Sort(latencies[:r.Samples])
	slices.Sort(lags[:r.Samples])
	rank := func(percent uint32) uint32 { return (r.Samples*percent+99)/100 - 1 }
	r.P50, r.P99, r.Max, r.Lag = latencies[rank(50)], latencies[rank(99)], latencies[rank(100)], lags[rank(50)]
	return true
}

var (
	requestedProbe *abi.Probe
	probeError     syscall.Errno
	probeErrand    = kernel.Errand{Do: runRequestedProbe}
)

func runRequestedProbe() {
	r, c := requestedProbe, newCrew()
	if c == nil {
		probeError = syscall.EAGAIN
		return
	}
	defer c.dismiss()
	kernel.FlushConsole(kernel.Now().Add(time.Second))
	var reading rq.Reading
	r.CPU = quietestCPU(&reading)
	r.Others = uint32(reading.Ready)

	// Shares are exact only to a slice, which is 2 per mille of this.
	window := 1500 * time.Millisecond
	if r.Spinners < 2 {
		window = 0
	}
	if !c.measure(r, window) {
		probeError = syscall.ETIMEDOUT
	} else if c.short {
		probeError = syscall.EAGAIN
	}
}

// Probe answers a program's abi.Probe.
func Probe(r *abi.Probe) syscall.Errno {
	switch {
	case r.Spinners > abi.MaxProbeSpinners || r.Samples == 0 || r.Samples > abi.MaxProbeSamples:
		return syscall.EINVAL
	case kernel.Online().Len() < 2:
		return syscall.ENODEV
	case !busy.CompareAndSwap(false, true):
		return syscall.EBUSY
	}
	defer busy.Store(false)
	requestedProbe, probeError = r, 0
	probeErrand.RunOn(kernel.BootCPU)
	return probeError
}
