package profile

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	pprof "github.com/google/pprof/profile"
)

// ran returns the log of a block of n instructions.
func ran(start address, n int) string {
	log := "IN: \n"
	for i := range address(n) {
		log += fmt.Sprintf("%#x:  90  nop\n", start+i)
	}
	return log + fmt.Sprintf("Trace 0: %#x [0/%x/0/0]\n", start, start)
}

func TestOnlyTheMeasuredPartCounts(t *testing.T) {
	const begin, end = 0x10, 0x20
	whole := ran(0x1000, 1) + ran(begin, 1) + ran(0x1100, 2) + ran(0x1200, 4) + ran(end, 1) + ran(0x1300, 8)
	for _, test := range []struct {
		name, log string
		fromBoot  bool
		want      int64 // 0 for an error
	}{
		{"between the marks", whole, false, 6},
		{"from the boot", ran(0x1000, 3) + ran(end, 1) + ran(0x1300, 8), true, 3},
		{"without a beginning", ran(0x1000, 3) + ran(end, 1), false, 0},
		{"without an end", ran(begin, 1) + ran(0x1000, 3), false, 0},
	} {
		p := newProfile(Sources{})
		p.text, p.begin, p.end, p.debug = span{0x1000, 0x2000}, begin, end, new(debugInfo)
		total, err := p.Add("row/name", strings.NewReader(test.log), test.fromBoot)
		if total != test.want || (err != nil) != (test.want == 0) {
			t.Errorf("%s: got %d and %v, want %d", test.name, total, err, test.want)
		}
		var file bytes.Buffer
		if err := p.Write(&file); err != nil {
			t.Fatal(err)
		}
		written, err := pprof.Parse(&file)
		if err != nil {
			t.Fatal(err)
		}
		for _, s := range written.Sample {
			if s.HasLabel("row", "row/name") {
				total -= s.Value[0]
			}
		}
		if total != 0 {
			t.Errorf("%s: the file lacks %d instructions", test.name, total)
		}
	}
}
