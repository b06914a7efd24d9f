package selftest

import (
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/kernel"
	"github.com/lagom-os/lagom/kernel/dev/console"
	"github.com/lagom-os/lagom/rq"
)

// A ping is one sample at a time, between the leader and a waiter. The answer
// wakes nobody: a host might run the leader's CPU in place of the waiter's, and
// the waiter would be charged for that time.
type ping struct {
	sent, answered atomic.Uint32
	ranAt          abi.Time
	admission      rq.Activation
	medianWait     time.Duration
}

func answerPings(w *worker) {
	p := &w.set.ping
	for {
		w.await(abi.Never, func() bool { return p.sent.Load() != p.answered.Load() })
		now := kernel.Now()
		if w.set.stopping.Load() {
			return
		}
		p.ranAt, p.admission = now, w.Status().Activation
		p.answered.Add(1)
	}
}

// answerTimeOut is far beyond any wake-up, however crowded the host.
const answerTimeOut = 2 * time.Second

// Of each sample: the whole wake-up, the part after the waiter's CPU had learnt of it, and the waiter's lag.
var latencies, waits, lags [abi.MaxProbeSamples]time.Duration

// measure starts spinners and a waiter on r.CPU, and from the caller's CPU wakes the
// waiter r.Samples times. It lets the spinners run for atLeast, to measure their
// shares. It reports whether every wake-up arrived.
func (ws *workerSet) measure(r *abi.Probe, atLeast time.Duration) bool {
	for range r.Spinners {
		ws.start("spinner", r.CPU, 0, spin)
	}
	waiter := ws.start("waiter", r.CPU, 0, answerPings)
	if ws.incomplete {
		return true
	}
	// A steady rhythm could lock onto the end of a slice, and hide a wait for it.
	gaps, p := random(1+r.Spinners), &ws.ping
	asleepAgain := func(since abi.Time) bool {
		for late := false; !late; {
			late = kernel.Now().Since(since) > answerTimeOut
			kernel.Sleep(200*time.Microsecond + gaps.below(abi.DefaultSlice))
			if p.answered.Load() == p.sent.Load() && waiter.Status().RunState == rq.Sleeping {
				return true
			}
		}
		return false
	}
	if !asleepAgain(kernel.Now()) {
		return false
	}
	spinners := ws.all[:r.Spinners]
	for i, w := range spinners {
		r.Ran[i] = -w.Status().Counters.OnCPU
	}
	end := kernel.Now().Add(atLeast)

	giveUp := kernel.Now().Add(time.Second + time.Duration(r.Samples)*6*time.Millisecond)
	for i := range r.Samples {
		if i > 0 && kernel.Now() > giveUp {
			r.Samples = i
			break
		}
		start := kernel.Now()
		p.sent.Add(1)
		waiter.wakeUp.Notify(kernel.AnyEvent)
		if !asleepAgain(start) {
			return false
		}
		latencies[i], waits[i], lags[i] = p.ranAt.Since(start), p.ranAt.Since(p.admission.At), p.admission.Lag
	}

	kernel.Sleep(end.Since(kernel.Now()))
	for i, w := range spinners {
		r.Ran[i] += w.Status().Counters.OnCPU
	}
	slices.Sort(latencies[:r.Samples])
	slices.Sort(waits[:r.Samples])
	slices.Sort(lags[:r.Samples])
	rank := func(percent uint32) uint32 { return (r.Samples*percent+99)/100 - 1 }
	r.P50, r.P99, r.Max, r.Lag = latencies[rank(50)], latencies[rank(99)], latencies[rank(100)], lags[rank(50)]
	p.medianWait = waits[rank(50)]
	return true
}

var (
	requestedProbe *abi.Probe
	probeError     syscall.Errno
	probeCall      = kernel.CrossCall{Do: runRequestedProbe}
)

func runRequestedProbe() {
	r, ws := requestedProbe, newWorkerSet()
	if ws == nil {
		probeError = syscall.EAGAIN
		return
	}
	defer ws.stop()
	console.Flush(kernel.Now().Add(time.Second))
	var reading rq.Reading
	r.CPU = quietestCPU(&reading)
	r.Others = uint32(reading.Ready)

	// Shares are exact only to a slice, which is 2 per mille of this.
	window := 1500 * time.Millisecond
	if r.Spinners < 2 {
		window = 0
	}
	if !ws.measure(r, window) {
		probeError = syscall.ETIMEDOUT
	} else if ws.incomplete {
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
	probeCall.RunOn(kernel.BootCPU)
	return probeError
}
