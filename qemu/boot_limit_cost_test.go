//go:build boot

package qemu_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/lagom-os/lagom/image"
	"github.com/lagom-os/lagom/internal/abi"
)

// jobSizes are the usual size of each job of the program cost, ten times that, and one near the limit.
var jobSizes = []struct {
	job   string
	sizes [3]int
}{
	{"threads", [3]int{100, 1000, abi.MaxTasks - 1000}},
	{"programs", [3]int{10, 100, abi.MaxPrograms - 24}},
	{"mappings", [3]int{100, 1000, abi.MaxMappings - 384}},
	{"descriptors", [3]int{10, 100, abi.MaxFiles - 24}},
	{"groups", [3]int{4, 40, abi.MaxGroups}},
	{"line", [3]int{100, 1000, abi.MaxLine - 536}},
	{"arguments", [3]int{100, 1000, abi.MaxCommand/2 - 1072}},
	{"folder", [3]int{100, 1000, 100_000}},
	{"size", [3]int{100, 1000, 100_000}},
	{"connections", [3]int{100, 1000, 20_000}}, // of about 28,000 ports
	{"packing", [3]int{1000, 10000, 30000}},    // the limit would take minutes
}

// mostGrowth is by how much an item's cost may exceed that at any smaller size. It
// allows for a logarithm; a cost that grew with the size would go up tenfold.
const mostGrowth = 3

// costs are the instructions for each item of a row, by rising size.
type costs struct {
	order []string
	each  map[string][]float64
}

// measure runs jobs of the program cost.
func (c *costs) measure(t *testing.T, arch image.Arch, jobs string, flags ...string) {
	o := script(t, arch, jobs, append(flags, "-add", "./testdata/limits/cost",
		"-cpus", "1", "-mem", "1G", "-qemu", "-icount shift=0,sleep=off", "-timeout", longTimeout)...).succeeds()
	for _, r := range rows[struct {
		Row  string
		Each float64
	}](t, o.stdout, "each") {
		if c.each == nil {
			c.each = map[string][]float64{}
		}
		if c.each[r.Row] == nil {
			c.order = append(c.order, r.Row)
		}
		c.each[r.Row] = append(c.each[r.Row], r.Each)
	}
}

// judge logs each cost and its growth with the size, and fails one that grows too much.
func (c *costs) judge(t *testing.T) {
	for _, row := range c.order {
		each := c.each[row]
		t.Logf("| %s | %.0f | %.2f | %.2f |", row, each[0], each[1]/each[0], each[2]/each[0])
		if each[1] > mostGrowth*each[0] || each[2] > mostGrowth*slices.Min(each[:2]) {
			t.Errorf("%s takes %v instructions at the three sizes", row, each)
		}
	}
}

func TestLongCostGrowsNoFasterThanTheJob(t *testing.T) {
	var jobs string
	for _, j := range jobSizes {
		for _, size := range j.sizes {
			jobs += fmt.Sprintf("cost %s %d\n", j.job, size)
		}
	}
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		var c costs
		c.measure(t, arch, jobs)
		c.judge(t)
	})
}
