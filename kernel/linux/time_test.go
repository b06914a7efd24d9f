//go:build linux

package linux

import (
	"math"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestTimespecsConvertOrAreRefused(t *testing.T) {
	const lastSecond = math.MaxInt64/int64(time.Second) - 1
	for _, test := range []struct {
		ts   unix.Timespec
		want time.Duration
		err  unix.Errno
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
