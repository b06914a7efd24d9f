package sched

import (
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func check(t *testing.T, err error) {
	t.Helper()
	if errors.Is(err, errors.ErrUnsupported) && !onLagom() {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// inForce is how the kernel says that it schedules a thread.
type inForce struct {
	Nice  Nice
	Slice Slice
	CPUs  unix.CPUSet
}

func inForceFor(t *testing.T, thread ThreadID) (f inForce) {
	attr, err := unix.SchedGetAttr(int(thread), 0)
	if err := errors.Join(err, unix.SchedGetaffinity(int(thread), &f.CPUs)); err != nil {
		t.Error(err)
		return f
	}
	f.Nice, f.Slice = Nice(attr.Nice), Slice(attr.Runtime)
	return f
}

func lastCPU(t *testing.T) CPUs {
	cpus, err := AllowedCPUs()
	check(t, err)
	return cpus[len(cpus)-1:]
}

func TestSettingsChangeWhatTheyNameAndNoMore(t *testing.T) {
	cpu := lastCPU(t)
	var only unix.CPUSet
	only.Set(int(cpu[0]))
	for _, test := range []struct {
		name     string
		settings []Setting
		change   func(*inForce)
	}{
		{"none", nil, func(*inForce) {}},
		{"nice", []Setting{MaxNice}, func(f *inForce) { f.Nice = 19 }},
		{"shortest slice", []Setting{MinSlice}, func(f *inForce) { f.Slice = Slice(100 * time.Microsecond) }},
		{"longest slice", []Setting{MaxSlice}, func(f *inForce) { f.Slice = Slice(100 * time.Millisecond) }},
		{"a CPU twice", []Setting{CPUs{cpu[0], cpu[0]}}, func(f *inForce) { f.CPUs = only }},
		{"the last counts", []Setting{Nice(19), Nice(18)}, func(f *inForce) { f.Nice = 18 }},
		{"all", []Setting{MaxNice, MinSlice, cpu}, func(f *inForce) { *f = inForce{MaxNice, MinSlice, only} }},
	} {
		t.Run(test.name, func(t *testing.T) {
			var got inForce
			want := inForceFor(t, self)
			test.change(&want)
			check(t, Run(func() { got = inForceFor(t, self) }, test.settings...))
			if got != want {
				t.Errorf("got %v, want %v", got, want)
			}
		})
	}
}

func TestAllowedCPUsAreTheThreads(t *testing.T) {
	var got CPUs
	var err error
	want := lastCPU(t)
	check(t, Run(func() { got, err = AllowedCPUs() }, want))
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestBadSettingIsAnErrorAndNothingRuns(t *testing.T) {
	for _, test := range []struct {
		setting Setting
		want    string
	}{
		{MinNice - 1, "nice -21 is out of range"},
		{MaxNice + 1, "nice 20 is out of range"},
		{Nice(256), "nice 256 is out of range"},
		{Slice(0), "slice 0s is out of range"},
		{MinSlice - 1, "slice 99.999µs is out of range"},
		{MaxSlice + 1, "slice 100.000001ms is out of range"},
		{CPUs{}, "empty"},
		{CPUs{-1}, "CPU -1 is out of range"},
		{CPUs{maxCPU + 1}, "CPU 1024 is out of range"},
		{CPUs{maxCPU}, "CPU 1023 does not exist"},
		{append(lastCPU(t), maxCPU), "CPU 1023 does not exist"}, // which the kernel accepts
		{nil, "nil"},
	} {
		err := Run(func() { t.Errorf("%v: the function ran", test.setting) }, test.setting)
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%v: got %v, want %q", test.setting, err, test.want)
		}
	}
}

func TestIgnoredSettingIsUnsupported(t *testing.T) {
	p, err := planOf([]Setting{Nice(5), MinSlice})
	check(t, err)
	for _, test := range []struct {
		readBack unix.SchedAttr
		want     string
	}{
		{unix.SchedAttr{Nice: 5}, "before 6.12"},
		{unix.SchedAttr{Runtime: uint64(MinSlice)}, "ignored nice 5"},
		{unix.SchedAttr{Policy: unix.SCHED_IDLE, Nice: 5, Runtime: uint64(MinSlice)}, "policy (5)"},
	} {
		if err := p.confirm(&test.readBack); !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%+v: got %v, want ErrUnsupported and %q", test.readBack, err, test.want)
		}
	}
}
