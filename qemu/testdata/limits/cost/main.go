//go:build linux

// Cost measures what each item of a job costs, at several sizes of the job. It
// needs one CPU under -icount shift=0, where a nanosecond is an instruction.
//
//	cost JOB SIZE
package main

import (
	"encoding/json"
	"os"
	"strconv"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/qemu/testdata/limits/guest"
)

func main() { jobs[os.Args[1]](guest.Must(strconv.Atoi(os.Args[2]))) }

// busy returns the instructions that the machine has executed.
func busy() int64 {
	var cpu abi.CPUStats
	guest.Check(abi.Call(&cpu))
	return int64(cpu.Counters.Running + cpu.Counters.Scheduling)
}

// measure prints a row for work on so many items.
func measure(row string, items int, work func()) {
	start := busy()
	work()
	each := (busy() - start) / int64(items)
	guest.Check(json.NewEncoder(os.Stdout).Encode(struct {
		Row  string `json:"row"`
		Each int64  `json:"each"`
	}{row, each}))
}

// measureEach is measure for a step that is taken for each item.
func measureEach(row string, items int, step func(i int)) {
	measure(row, items, func() {
		for i := range items {
			step(i)
		}
	})
}
