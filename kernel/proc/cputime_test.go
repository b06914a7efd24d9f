//go:build linux

package proc

import (
	"math"
	"slices"
	"testing"
	"time"
)

func TestCPUTimerExpiresOnItsBeat(t *testing.T) {
	const us = time.Microsecond
	// It is set after 1000 µs on the CPU. All times are in µs.
	for name, test := range map[string]struct {
		setting     TimerSetting
		looks, want []time.Duration
	}{
		"off":            {TimerSetting{Interval: 500 * us}, []time.Duration{1000, 1500, 9000}, nil},
		"once":           {TimerSetting{First: 200 * us}, []time.Duration{1199, 1200, 1400, 9000}, []time.Duration{1200}},
		"repeating":      {TimerSetting{500 * us, 200 * us}, []time.Duration{1200, 1200, 1699, 1700}, []time.Duration{1200, 1700}},
		"looked at late": {TimerSetting{500 * us, 200 * us}, []time.Duration{3000, 3199, 3200}, []time.Duration{3000, 3200}},
		"too often":      {TimerSetting{1, 1 * us}, []time.Duration{1001, 1100, 1101}, []time.Duration{1001, 1101}},
		"first far off":  {TimerSetting{First: math.MaxInt64}, []time.Duration{1001, 1e15}, nil},
		"next far off":   {TimerSetting{math.MaxInt64, 1 * us}, []time.Duration{1001, 1002, 1e15}, []time.Duration{1001}},
	} {
		t.Run(name, func(t *testing.T) {
			c := cpuTimer{due: 1} // from an earlier setting
			c.set(test.setting, 1000*us)
			var got []time.Duration
			for _, ran := range test.looks {
				if c.expired(ran * us) {
					got = append(got, ran)
				}
			}
			if !slices.Equal(got, test.want) {
				t.Errorf("it expired at %d, want %d", got, test.want)
			}
		})
	}
}
