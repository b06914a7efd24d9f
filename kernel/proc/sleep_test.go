//go:build linux

package proc

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

func TestLeadSettlesWhereFewWakeUpsAreLate(t *testing.T) {
	for _, typical := range []time.Duration{2 * time.Microsecond, 50 * time.Microsecond} {
		var l lead
		random, late := rand.New(rand.NewPCG(1, 1)), 0
		for i := range 2100 {
			took := typical + time.Duration(random.Int64N(int64(typical)))
			if i >= 100 && lead(took) > l {
				late++
			}
			l.learn(took)
		}
		if late < 60 || late > 140 {
			t.Errorf("with wake-ups from %v, %d of 2000 were late, want about 100", typical, late)
		}
	}
}

func TestLeadIsLimited(t *testing.T) {
	var l lead
	for range 1000 {
		l.learn(time.Second)
	}
	for sleep, want := range map[time.Duration]time.Duration{time.Second: longestLead, 100 * time.Microsecond: 25 * time.Microsecond, -5: 0} {
		const now = abi.Time(time.Hour)
		if until := now.Add(sleep); l.before(until, now) != until.Add(-want) {
			t.Errorf("a sleep of %v ends %v early, want %v", sleep, until.Since(l.before(until, now)), want)
		}
	}
}
