//go:build linux

package linux

import (
	"math"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestTimespecsConvertOrAreRefused(t *testing.T) {
	const lastSecond = math.MaxInt64/int64(time.Second) - 1
	for _, test := range []struct {
		ts   unix.Timespec
		want time.Duration
		err  errno
	}{
		{unix.Timespec{}, 0, 0},
		{unix.Timespec{Sec: 2, Nsec: 999999999}, 3*time.Second - 1, 0},
		{unix.Timespec{Sec: lastSecond, Nsec: 999999999}, time.Duration(lastSecond+1)*time.Second - 1, 0},
		{unix.Timespec{Sec: lastSecond + 1, Nsec: 999999999}, math.MaxInt64, 0},
		{unix.Timespec{Sec: math.MaxInt64}, math.MaxInt64, 0},
		{unix.Timespec{Sec: -1}, 0, unix.EINVAL},
		{unix.Timespec{Nsec: -1}, 0, unix.EINVAL},
		{unix.Timespec{Nsec: 1e9}, 0, unix.EINVAL},
	} {
		got, err := durationOf(test.ts)
		if got != test.want || err != test.err || err == 0 && got != math.MaxInt64 && timespecOf(got) != test.ts {
			t.Errorf("%+v is %v, errno %d; want %v, errno %d", test.ts, got, err, test.want, test.err)
		}
	}
}

func TestCPUTimerExpiresOnItsBeat(t *testing.T) {
	const us = time.Microsecond
	// It is set after 1000 µs on the CPU. All times are in µs.
	for name, test := range map[string]struct {
		setting     cpuTimerSetting
		looks, want []time.Duration
	}{
		"off":            {cpuTimerSetting{interval: 500 * us}, []time.Duration{1000, 1500, 9000}, nil},
		"once":           {cpuTimerSetting{first: 200 * us}, []time.Duration{1199, 1200, 1400, 9000}, []time.Duration{1200}},
		"repeating":      {cpuTimerSetting{500 * us, 200 * us}, []time.Duration{1200, 1200, 1699, 1700}, []time.Duration{1200, 1700}},
		"looked at late": {cpuTimerSetting{500 * us, 200 * us}, []time.Duration{3000, 3199, 3200}, []time.Duration{3000, 3200}},
		"too often":      {cpuTimerSetting{1, 1 * us}, []time.Duration{1001, 1100, 1101}, []time.Duration{1001, 1101}},
		"first far off":  {cpuTimerSetting{first: math.MaxInt64}, []time.Duration{1001, 1e15}, nil},
		"next far off":   {cpuTimerSetting{math.MaxInt64, 1 * us}, []time.Duration{1001, 1002, 1e15}, []time.Duration{1001}},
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
