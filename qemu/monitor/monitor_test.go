package monitor

import (
	"debug/gosym"
	"encoding/json"
	"net"
	"slices"
	"testing"

	"github.com/lagom-os/lagom/image"
)

const (
	inProgram = "PC=0000000000011000 X29=0 PSTATE=00000000 EL0t"
	inKernel  = "PC=ffff800000001000 X29=0 PSTATE=000003c5 EL1h"
)

// playQEMU shows each CPU's registers at the first of moments, and at the next after
// each "cont". After the last it exits. All memory is zero.
func playQEMU(conn net.Conn, moments [][]string) {
	defer conn.Close()
	in, out := json.NewDecoder(conn), json.NewEncoder(conn)
	for len(moments) > 0 {
		var r request
		if in.Decode(&r) != nil {
			return
		}
		text := "0: 0x0"
		if r.Execute == "cont" {
			moments = moments[1:]
		} else if r.Arguments != nil && r.Arguments.Line == "info registers" {
			text = moments[0][r.Arguments.CPU]
		}
		out.Encode(map[string]string{"return": text})
	}
}

func TestReportTellsAStuckCPUFromAPassingOne(t *testing.T) {
	const (
		program, off = "in a program at 0x11000", "in the kernel with interrupts off"
		frame, later = "    0xffff800000001000", "    a moment later: " + program
	)
	for name, test := range map[string]struct {
		moments [][]string
		want    []string
	}{
		"one passes through": {
			[][]string{{inKernel, inProgram}, {inKernel, inKernel}, {inProgram, inKernel}},
			[]string{"cpu0: " + off, frame, later, "cpu1: " + program},
		},
		"one is stuck, and one passes": {
			append([][]string{{inKernel, inKernel}}, slices.Repeat([][]string{{inKernel, inProgram}}, 10)...),
			[]string{"cpu0: " + off, frame, "cpu1: " + off, frame, later},
		},
		"QEMU exits once it runs again": {
			[][]string{{inKernel, inProgram}},
			[]string{"cpu0: " + off, frame, "cpu1: " + program},
		},
	} {
		t.Run(name, func(t *testing.T) {
			ours, theirs := net.Pipe()
			defer ours.Close()
			go playQEMU(theirs, test.moments)
			qemu, err := stopMachine(ours)
			if err != nil {
				t.Fatal(err)
			}
			got, err := machine{ports[image.ARM64], &kernel{lines: &gosym.Table{}}, qemu}.report(2)
			if err != nil || !slices.Equal(got, test.want) {
				t.Errorf("got %q, %v\nwant %q", got, err, test.want)
			}
		})
	}
}
