package trace

import (
	"cmp"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

// FuzzParse also seals each line of its input, since chance would never get one
// past its checksum.
func FuzzParse(f *testing.F) {
	f.Add(golden(f))
	f.Add(regexp.MustCompile(`(?m)^@lagom3 | \*....$`).ReplaceAllString(golden(f), ""))
	f.Fuzz(func(t *testing.T, log string) {
		lines := []string{log, "\n"}
		for line := range strings.SplitSeq(log, "\n") {
			lines = append(lines, sealed(line))
		}
		if d, err := Parse(strings.NewReader(strings.Join(lines, ""))); err == nil {
			checkTrace(t, &d.Trace)
		}
	})
}

// FuzzEvents makes an event of every eight bytes, with so few tasks and CPUs that
// the events bear on each other, in orders that no kernel would record.
func FuzzEvents(f *testing.F) {
	var seed []byte
	for i := range byte(240) {
		seed = append(seed, i*i/7+i/8)
	}
	f.Add(seed)
	f.Fuzz(func(t *testing.T, b []byte) {
		trace := &Trace{TraceSpan: abi.TraceSpan{CPUs: 2}, Tasks: map[abi.TaskID]abi.TraceTask{}}
		for ; len(b) >= 8; b = b[8:] {
			trace.End += abi.Time(b[0] % 16)
			trace.Events = append(trace.Events, Event{abi.CPU(b[1] % 2), abi.Event{
				At: trace.End, Kind: 1 + abi.EventKind(b[2])%abi.LastEventKind, Task: abi.TaskID(b[3] % 4), Other: abi.TaskID(b[3] / 4 % 4),
				When: max(trace.End+abi.Time(int8(b[4])), 0), CPU: b[1] / 2 % 2, Policy: abi.Policy(b[5]) % (abi.PolicyDeadline + 1),
				Priority: abi.Priority(b[6] % 2), Group: abi.GroupID(b[6] / 2 % 3), Readiness: abi.Readiness(b[7]) % (abi.InLine + 1),
			}})
		}
		checkTrace(t, trace)
	})
}

// checkTrace wants a trace to survive being written and read, and its waits to be explicable.
func checkTrace(t *testing.T, trace *Trace) {
	var log strings.Builder
	if err := trace.WriteDump(&log); err != nil {
		t.Fatal(err)
	}
	again := parse(t, log.String())
	if again.NoBegin || again.NoEnd || again.Damage != nil || again.TraceSpan != trace.TraceSpan || again.Lost != trace.Lost ||
		len(trace.Events) > 0 && !reflect.DeepEqual(again.Events, trace.Events) || len(again.Tasks) != len(trace.Tasks) {
		t.Errorf("%+v came back as %+v", trace, again)
	}
	timeline := NewTimeline(trace)
	for _, w := range timeline.Waits {
		x, sum := timeline.Explain(w), time.Duration(0)
		for _, share := range x.Shares {
			sum += share.Time
		}
		if words := timeline.HowLong(x) + timeline.HowBegun(x) + timeline.Why(x); sum != w.Len() {
			t.Errorf("%s The shares add up to %v", words, sum)
		}
	}
	for _, r := range timeline.Requests() {
		if words := HowLongRequest(&r) + timeline.Chain(&r); !slices.IsSortedFunc(r.Steps, func(a, b Step) int { return cmp.Compare(a.At, b.At) }) {
			t.Errorf("%s They are out of order", words)
		}
	}
}
