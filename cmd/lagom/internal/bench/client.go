package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/lagom-os/lagom/cmd/internal/trial"
	"github.com/lagom-os/lagom/qemu"
	"github.com/lagom-os/lagom/qemu/relay"
)

// This file is the host's side of the HTTP rows. QEMU itself forwards the port, for either kernel.

// A rate is requests a second.
type rate float64

const (
	connections = 16
	warmTime    = time.Second // an emulator translates the server meanwhile
	rateTime    = 3 * time.Second
	loadSamples = 2000
	// costSamples keep the guest busy for a second of its time, which it reads to a hundredth.
	costSamples = 20_000
	// answerTime is how long a request may take before the machine counts as deaf.
	answerTime = 30 * time.Second
)

// performWithClient is perform for trials in which the host takes the measure.
func (c contender) performWithClient(ctx context.Context, m qemu.Machine, args []string, trials []trial.Name) (outcome, error) {
	spare, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return outcome{}, err
	}
	spare.Close()
	address := spare.Addr().(*net.TCPAddr).AddrPort()
	m.Network.Published = []relay.Publication{{Host: address, Guest: relay.Port{Number: trial.Port, Protocol: relay.TCP}}}

	group, ctx := errgroup.WithContext(ctx)
	reports := map[trial.Name]trial.Report{}
	var t *transcript
	group.Go(func() (err error) {
		t, err = c.boot(ctx, m, args, func(started time.Time) {
			host := newClient(ctx, address.String())
			if slices.Contains(args, trial.Brief) {
				host.requests /= 10
			}
			group.Go(func() error { return host.measure(trials, started, c.load, reports) })
		})
		return err
	})
	if err := group.Wait(); err != nil {
		return outcome{}, err
	}
	o, err := t.outcome(trials)
	maps.Copy(o.reports, reports)
	return o, err
}

// A client has some connections, which it keeps alive.
type client struct {
	ctx      context.Context
	url      string
	requests int // for RequestCost
	lines    [connections]http.Client
}

func newClient(ctx context.Context, address string) *client {
	c := &client{ctx: ctx, url: "http://" + address, requests: costSamples}
	for i := range c.lines {
		c.lines[i] = http.Client{Transport: new(http.Transport), Timeout: answerTime}
	}
	return c
}

func (c *client) get(line *http.Client, path string) error {
	request, err := http.NewRequestWithContext(c.ctx, http.MethodGet, c.url+path, nil)
	if err != nil {
		return err
	}
	response, err := line.Do(request)
	if err != nil {
		return fmt.Errorf("the machine does not answer; has its kernel a driver for a virtio network card? %w", err)
	}
	_, err = io.Copy(io.Discard, response.Body)
	if response.StatusCode != http.StatusOK {
		err = errors.New(response.Status)
	}
	return cmp.Or(err, response.Body.Close())
}

func (c *client) measure(trials []trial.Name, started time.Time, load rate, reports map[trial.Name]trial.Report) (err error) {
	defer func() {
		for i := range c.lines {
			c.lines[i].CloseIdleConnections()
		}
	}()
	for _, name := range trials {
		if name == trial.RequestCost { // the guest counts from BeginPath on
			err = c.warmUp()
		}
		if err := cmp.Or(err, c.get(&c.lines[0], trial.BeginPath)); err != nil {
			return err
		}
		var report trial.Report
		switch name {
		case trial.FirstAnswer:
			report.Value = float64(time.Since(started))
		case trial.PeakRate:
			if err = c.warmUp(); err == nil {
				report.Value, err = c.closedLoop(rateTime)
			}
		case trial.RequestCost:
			err = c.ask(c.requests)
		default:
			if err = c.warmUp(); err == nil {
				report.Samples, err = c.openLoop(load)
			}
		}
		if err != nil {
			return err
		}
		if name != trial.RequestCost {
			reports[name] = report
		}
		_ = c.get(&c.lines[0], trial.EndPath) // the machine may stop before QEMU has passed on the answer
	}
	return nil
}

// warmUp connects one line at a time, since QEMU's backlog is one.
func (c *client) warmUp() error {
	for i := range c.lines {
		if err := c.get(&c.lines[i], "/"); err != nil {
			return err
		}
	}
	_, err := c.closedLoop(warmTime)
	return err
}

func (c *client) onEveryLine(work func(line *http.Client) error) error {
	var group errgroup.Group
	for i := range c.lines {
		group.Go(func() error { return work(&c.lines[i]) })
	}
	return group.Wait()
}

// closedLoop has each line ask again as soon as it has its answer, and returns the answers a second.
func (c *client) closedLoop(length time.Duration) (float64, error) {
	var answers atomic.Int64
	start := time.Now()
	err := c.onEveryLine(func(line *http.Client) (err error) {
		for ; err == nil && time.Since(start) < length; answers.Add(1) {
			err = c.get(line, "/")
		}
		return err
	})
	return float64(answers.Load()) / time.Since(start).Seconds(), err
}

// ask is closedLoop for a number of requests.
func (c *client) ask(requests int) error {
	return c.onEveryLine(func(line *http.Client) (err error) {
		for i := 0; i < requests/connections && err == nil; i++ {
			err = c.get(line, "/")
		}
		return err
	})
}

// openLoop has requests arrive at random, whatever has become of earlier ones. Each
// sample counts from the arrival, and so includes any wait for a free line.
func (c *client) openLoop(load rate) ([]time.Duration, error) {
	arrivals, samples := make(chan time.Time, loadSamples), make([]time.Duration, loadSamples)
	go func() {
		defer close(arrivals)
		gaps, due := rand.New(rand.NewPCG(1, 1)), time.Now()
		for i := 0; i < loadSamples && c.ctx.Err() == nil; i++ {
			due = due.Add(time.Duration(gaps.ExpFloat64() / float64(load) * float64(time.Second)))
			for left := time.Until(due); left > 0; left = time.Until(due) {
				unix.Select(0, nil, nil, nil, new(unix.NsecToTimeval(int64(left)))) // time.Sleep can be a millisecond late
			}
			arrivals <- due
		}
	}()
	var taken atomic.Int64
	return samples, c.onEveryLine(func(line *http.Client) error {
		for arrived := range arrivals {
			if err := c.get(line, "/"); err != nil {
				return err
			}
			samples[taken.Add(1)-1] = time.Since(arrived)
		}
		return c.ctx.Err()
	})
}
