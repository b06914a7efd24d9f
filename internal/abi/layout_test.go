package abi

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
)

var requests = map[Op]any{
	OpSystem: System{}, OpCPUStats: CPUStats{}, OpTask: Task{}, OpTasks: Tasks{}, OpQueue: Queue{}, OpSetSleepRule: SetSleepRule{},
	OpSpin: Spin{}, OpProbe: Probe{}, OpSelfTest: SelfTest{}, OpLog: Log{}, OpSpawn: Spawn{}, OpTune: Tune{}, OpGroup: Group{},
	OpGroups: Groups{}, OpMove: Move{}, OpMachine: Machine{}, OpTrace: Trace{}, OpTraceEvents: TraceEvents{},
	OpTraceTasks: TraceTasks{}, OpStall: Stall{}, OpFlush: Flush{}, OpNetwork: Network{}, OpConfigure: Configure{}, OpSockets: Sockets{},
}

// fields returns "offset+size" for each field of a struct, in order. An array is one
// field, which is followed by those of its first element.
func fields(t reflect.Type, at uintptr) (all []string) {
	switch {
	case t.Kind() == reflect.Struct:
		for i := range t.NumField() {
			all = append(all, fields(t.Field(i).Type, at+t.Field(i).Offset)...)
		}
		return all
	case t == reflect.TypeOf(Tasks{}.Batch): // it grows as Task does
		return fields(t.Elem(), at)
	case t.Kind() == reflect.Array && t.Elem().Kind() == reflect.Struct:
		all = fields(t.Elem(), at)
	}
	return append([]string{fmt.Sprintf("%d+%d", at, t.Size())}, all...)
}

// The file has a line for each operation, as it was released. Add to it, but change nothing.
func TestStructsGrowOnlyAtTheirEnds(t *testing.T) {
	text, err := os.ReadFile("testdata/released.txt")
	if err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	if len(lines) != len(firstSizes)-1 {
		t.Fatalf("the file has %d operations, and there are %d", len(lines), len(firstSizes)-1)
	}
	for i, line := range lines {
		op, want := Op(i+1), strings.Fields(line)
		request := reflect.TypeOf(requests[op])
		got := append([]string{request.Name()}, fields(request, 0)...)
		if len(got) < len(want) || !slices.Equal(got[:len(want)], want) || request.Size() < op.FirstSize() {
			t.Errorf("operation %d is\n%s\nbut was released as\n%s", op, got, want)
		}
	}
}
