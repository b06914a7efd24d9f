//go:build linux

// Service is the second guest program of "lagom bench". Its trials are what an
// ordinary Go service does, with packages net, net/http and os.
package main

import (
	"runtime"

	"github.com/lagom-os/lagom/cmd/internal/trial"
	"github.com/lagom-os/lagom/cmd/internal/trial/guest"
)

var trials = guest.Trials{
	trial.TCPTrip:     func() (trial.Report, error) { return tcpTrips(1) },
	trial.CrowdedTrip: func() (trial.Report, error) { return tcpTrips(500 * guest.Repeats) },
	trial.UDPTrip:     udpTrips,
	trial.Connect:     connects,
	trial.Bulk:        bulk,
	trial.HTTPRequest: httpRequests,
	trial.FileCycle:   func() (trial.Report, error) { return repeat(100, cycleFile) },

	trial.FirstAnswer:  serve,
	trial.PeakRate:     serve,
	trial.RequestCost:  serveCounting,
	trial.BesideNice0:  func() (trial.Report, error) { return serveBeside(0) },
	trial.BesideNice19: func() (trial.Report, error) { return serveBeside(19) },

	trial.Batch:        func() (trial.Report, error) { return forEver(func() error { return nil }) },
	trial.Server:       serveForEver,
	trial.UDPFlood:     udpFlood,
	trial.ConnectFlood: connectFlood,
	trial.FileWork:     func() (trial.Report, error) { return forEver(workFiles) },
	trial.ExecWork:     func() (trial.Report, error) { return forEver(func() error { return runSelf() }) },
	trial.MemoryWork:   func() (trial.Report, error) { return forEver(func() error { return runSelf(string(trial.Fill)) }) },
	trial.Fill:         fill,
}

func main() { guest.Main(trials, listenForHost) }

// repeat does an operation n times to warm up, and then measures Repeats times as many.
func repeat(n int, operation func() error) (report trial.Report, err error) {
	times := func(n int) int {
		for i := 0; i < n && err == nil; i++ {
			err = operation()
		}
		return n
	}
	runtime.GC() // so that what earlier trials have left does not count
	times(n)
	report = guest.Measure(func() int { return times(guest.Repeats * n) })
	return report, err
}
