package main

import (
	"bytes"
	"compress/flate"
	"encoding/json"
	"io"
	"math"
	"sync/atomic"
	"time"

	"github.com/lagom-os/lagom/sched"
)

// A worker is background work, which goes on until done is set.
type worker struct {
	name    string
	setting sched.Setting
	work    func(b *board, done *atomic.Bool)
}

var workers = []worker{{"telemetry", sched.Nice(19), report}, {"compression", sched.Idle, compress}}

func (w worker) start(b *board, done *atomic.Bool) *sched.Thread {
	return must(sched.Go(func() { w.work(b, done) }, w.setting))
}

// startThreads runs the workers in this program.
func startThreads() (b *board, stop func()) {
	b = new(board)
	var done atomic.Bool
	var threads []*sched.Thread
	for _, w := range workers {
		threads = append(threads, w.start(b, &done))
	}
	return b, func() {
		done.Store(true)
		for _, t := range threads {
			t.Wait()
		}
	}
}

type sample struct {
	Time     time.Time         `json:"time"`
	Position float64           `json:"position"`
	Labels   map[string]string `json:"labels"`
}

// telemetry returns the samples up to a step. The loop never waits for it, so a slow reader gets newer ones.
func telemetry(b *board, step int64) []byte {
	samples := make([]sample, 50)
	for i := range samples {
		bits := b.positions[int(max(step-int64(i), 0))%len(b.positions)].Load()
		samples[i] = sample{time.Now(), math.Float64frombits(bits), map[string]string{"axis": "x", "unit": "m"}}
	}
	return must(json.Marshal(samples))
}

func report(b *board, done *atomic.Bool) {
	for !done.Load() {
		step := b.steps.Load()
		telemetry(b, step)
		b.reported.Store(step)
		b.reports.Add(1)
	}
}

func compress(b *board, done *atomic.Bool) {
	text, w := bytes.Repeat(telemetry(b, b.steps.Load()), 10), must(flate.NewWriter(io.Discard, flate.BestCompression))
	for !done.Load() {
		b.compressed.Add(int64(must(w.Write(text))))
	}
}
