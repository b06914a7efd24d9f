package tsc

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// A world has a counter and a timer, and a host that takes the CPU away.
type world struct {
	now        time.Duration
	hz         float64       // the counter's
	readTime   time.Duration // the timer's
	away, turn time.Duration // the host keeps the CPU for up to away, about once in a turn
	random     *rand.Rand
}

func (w *world) pass(d time.Duration) {
	w.now += d
	if w.turn > 0 && w.random.Int64N(int64(w.turn)) < int64(d) {
		w.now += time.Duration(w.random.Int64N(int64(w.away)))
	}
}

func (w *world) counter() uint64 {
	w.pass(10)
	return uint64(w.now.Seconds() * w.hz)
}

func (w *world) timer(t Timer) Timer {
	t.Read = func() uint32 {
		before := time.Duration(w.random.Int64N(int64(w.readTime)))
		w.pass(before)
		defer w.pass(w.readTime - before)
		return uint32(uint64(w.now.Seconds()*float64(t.Hz)) % (1 << t.Bits))
	}
	return t
}

var pit, pmTimer, hpet = Timer{Bits: 16, Hz: 1193182}, Timer{Bits: 24, Hz: 3579545}, Timer{Bits: 32, Hz: 1e8}

func TestFrequencyIsGoodTo100PPMOnANoisyHost(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := &world{
			now:      time.Duration(rapid.Int64Range(0, 1e11).Draw(t, "start")),
			hz:       rapid.Float64Range(1e9, 5e9).Draw(t, "hz"),
			readTime: time.Duration(rapid.Int64Range(100, 500).Draw(t, "read")),
			away:     100 * time.Millisecond, turn: 10 * time.Millisecond,
			random: rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)),
		}
		timer := rapid.SampledFrom([]Timer{pit, pmTimer, hpet}).Draw(t, "timer")
		if got := float64(Against(w.counter, w.timer(timer))); math.Abs(got/w.hz-1) > 100e-6 {
			t.Fatalf("got %.0f Hz", got)
		}
	})
}

func TestMeasurementTakesNoLongerThanItMust(t *testing.T) {
	for _, test := range []struct {
		timer          Timer
		readTime, want time.Duration
	}{
		{hpet, 150, 2 * time.Millisecond},
		{pmTimer, 1000, 14 * time.Millisecond},
		{pmTimer, 20 * time.Microsecond, 25 * time.Millisecond},
	} {
		w := &world{hz: 3e9, readTime: test.readTime, random: rand.New(rand.NewPCG(1, 2))}
		if hz := Against(w.counter, w.timer(test.timer)); hz == 0 || w.now > test.want {
			t.Errorf("%+v: %d Hz after %v", test, hz, w.now)
		}
	}
}

func TestBrokenTimerIsGivenUpInTime(t *testing.T) {
	for name, test := range map[string]struct {
		read   func(*world) uint32
		within time.Duration
	}{
		"absent":            {func(*world) uint32 { return math.MaxUint32 }, time.Millisecond},
		"stops":             {func(w *world) uint32 { return uint32(min(w.now/time.Microsecond, 100)) }, time.Millisecond},
		"reads as noise":    {func(w *world) uint32 { return w.random.Uint32() }, 25 * time.Millisecond},
		"slower than wraps": {func(w *world) uint32 { w.now += 10 * time.Millisecond; return uint32(w.now) }, 6 * time.Second},
	} {
		w, timer := &world{hz: 3e9, random: rand.New(rand.NewPCG(1, 2))}, pit
		timer.Read = func() uint32 { return test.read(w) }
		if hz := Against(w.counter, timer); hz != 0 || w.now > test.within {
			t.Errorf("%s: %d Hz after %v", name, hz, w.now)
		}
	}
}

func TestStatedFrequencies(t *testing.T) {
	type leaves map[uint32][3]uint32
	for name, test := range map[string]struct {
		leaves                       leaves
		hypervisor, crystal, nominal uint64
	}{
		"over 32 bits of hertz": {leaves{0: {0x16}, 0x15: {2, 250, 38.4e6}, 0x16: {4800}}, 0, 4.8e9, 4.8e9},
		"no crystal":            {leaves{0: {0x16}, 0x15: {2, 242, 0}, 0x16: {2900}}, 0, 0, 2.9e9},
		"empty leaves":          {leaves{0: {0x16}, 0x15: {}, 0x16: {}}, 0, 0, 0},
		"an old CPU":            {leaves{0: {0xd}}, 0, 0, 0},
		"a timing leaf":         {leaves{0: {0xd}, 0x40000000: {0x40000010}, 0x40000010: {4500000}}, 4.5e9, 0, 0},
		"a hypervisor without":  {leaves{0: {0xd}, 0x40000000: {0x40000001}}, 0, 0, 0},
	} {
		cpuid := CPUID(func(leaf, _ uint32) (a, b, c, d uint32) {
			if r, ok := test.leaves[leaf]; ok {
				return r[0], r[1], r[2], 0
			}
			return 3000, 3000, 3e9, 0 // another leaf's
		})
		if h, c, n := cpuid.Hypervisor(), cpuid.Crystal(), cpuid.Nominal(); h != test.hypervisor || c != test.crystal || n != test.nominal {
			t.Errorf("%s: got %d, %d and %d", name, h, c, n)
		}
	}
}
