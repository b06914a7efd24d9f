package text

import (
	"fmt"
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/lagom-os/lagom/internal/abi"
)

func format(format string, args ...any) string {
	return string(Append(make([]byte, 0, 512), format, args...))
}

func TestIntegersMatchFmt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.OneOf(rapid.Int64(), rapid.Just[int64](math.MinInt64)).Draw(t, "n")
		for _, arg := range []any{int(n), uint64(n), uintptr(n), abi.TaskID(n), abi.CPU(n)} {
			if got, want := format("%d and %x", arg, arg), fmt.Sprintf("%d and %#x", arg, arg); got != want {
				t.Fatalf("a %T gives %q, want %q", arg, got, want)
			}
		}
	})
}

func TestVerbs(t *testing.T) {
	for _, test := range []struct {
		format string
		args   []any
		want   string
	}{
		{"%s, %s.", []any{"a string", []byte("bytes")}, "a string, bytes."},
		{"%h %h %h %h", []any{306, 5, 0, -50}, "3.06 0.05 0.00 -0.50"},
		{"%v %v", []any{time.Duration(999), time.Millisecond - 1}, "0us 999us"},
		{"%v %v", []any{time.Millisecond, time.Second - 1}, "1.00ms 999.99ms"},
		{"%v %v", []any{time.Second, time.Hour}, "1.00s 3600.00s"},
		{"%v %v", []any{-20 * time.Microsecond, -1500 * time.Microsecond}, "-20us -1.50ms"},
		{"%d and %d", []any{1}, "1 and ?"},
		{"%d and %d", []any{1.5, 2}, "? and 2"},
		{"%d", []any{1, 2}, "1"},
		{"100%", nil, "100%"},
		{"%d%% of %s", []any{75, "cpu0"}, "75% of cpu0"},
		{"%%", nil, "%"},
	} {
		if got := format(test.format, test.args...); got != test.want {
			t.Errorf("%q with %v gives %q, want %q", test.format, test.args, got, test.want)
		}
	}
}

func TestWhatDoesNotFitIsDropped(t *testing.T) {
	const whole = "> cpu-12 took 1.50ms at 0xbeef"
	for room := 2; room <= len(whole); room++ {
		buffer := []byte(whole[:2] + "................................")
		got := Append(buffer[:2:room], "%s%d took %v at %x", "cpu", -12, 1500*time.Microsecond, 0xbeef)
		if string(got) != whole[:room] || &got[0] != &buffer[0] || buffer[room] != '.' {
			t.Errorf("with room for %d: got %q, in a buffer of %q", room, got, buffer)
		}
	}
}

func TestAppendDoesNotAllocate(t *testing.T) {
	name, n := "name", 1000
	if got := testing.AllocsPerRun(10, func() {
		var buffer [64]byte
		n++
		Append(buffer[:0], "%s %d %v", name, n, time.Duration(n))
	}); got != 0 {
		t.Errorf("%v allocations, want none", got)
	}
}
