package measure

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/lagom-os/lagom/shell/internal/format"
	"github.com/lagom-os/lagom/shell/internal/interp"
	"github.com/lagom-os/lagom/shell/internal/latency"
	"github.com/lagom-os/lagom/shell/internal/table"
)

// maxBarsWidth keeps the histogram from stretching across a wide console.
const maxBarsWidth = 80

func printLatency(c *interp.Call, plan *latency.Plan, results []*latency.Result) error {
	if err := interp.NewTable(c, latencyColumns(plan)).Print(results...); err != nil || c.Has(interp.JSONFlag) {
		return err
	}
	var b strings.Builder
	switch {
	case plan.Bins > 0:
		writeBins(&b, results)
	case !c.Has(quietFlag):
		writeBars(&b, results, min(c.Width, maxBarsWidth))
	}
	for _, r := range results {
		if r.Starved != 0 {
			fmt.Fprintf(&b, "Task %d on CPU %d was starved: after %s it was still waiting for the CPU.\n", r.Thread, r.CPU, table.Micros(r.Starved))
		}
	}
	if r := breaker(results); r != nil {
		fmt.Fprintf(&b, "Task %d on CPU %d saw %s, and froze the trace.\nTry sched why %[1]d, or trace dump.\n", r.Thread, r.CPU, table.Micros(r.Broke))
	} else if plan.Break != 0 {
		fmt.Fprintf(&b, "No sample was above %s.\n", format.Duration(plan.Break))
	}
	_, err := io.WriteString(c.Stdout, b.String())
	return err
}

func latencyColumns(plan *latency.Plan) []table.Column[*latency.Result] {
	type result = *latency.Result
	timed := func(key, heading string, value func(result) time.Duration) table.Column[result] {
		return table.Column[result]{Key: key, Heading: heading, Width: len("1.23ms"), Cell: func(r result) table.Cell { return table.Micros(value(r)) }}
	}
	columns := []table.Column[result]{
		{Key: "cpu", Heading: "CPU", Cell: func(r result) table.Cell { return table.Int(r.CPU) }},
		{Key: "id", Heading: "TASK", Cell: func(r result) table.Cell { return table.Int(r.Thread) }},
		{Key: "samples", Heading: "SAMPLES", Cell: func(r result) table.Cell { return table.Int(r.Count) }},
		timed("min_us", "MIN", func(r result) time.Duration { return r.Min }),
		timed("mean_us", "MEAN", result.Mean),
		timed("p50_us", "P50", func(r result) time.Duration { return r.Quantile(500) }),
		timed("p99_us", "P99", func(r result) time.Duration { return r.Quantile(990) }),
		timed("p999_us", "P99.9", func(r result) time.Duration { return r.Quantile(999) }),
		timed("max_us", "MAX", func(r result) time.Duration { return r.Max }),
		{Key: "priority", Cell: func(result) table.Cell { return table.Int(plan.Priority) }},
		timed("interval_us", "", func(result) time.Duration { return plan.Interval }),
		timed("window_us", "", func(result) time.Duration { return plan.Window }),
		timed("break_us", "", func(r result) time.Duration { return r.Broke }),
		timed("starved_us", "", func(r result) time.Duration { return r.Starved }),
		{Key: "histogram", Cell: func(r result) table.Cell { return format.CountsCell(r.Octaves[:lastCounted(r.Octaves[:])+1]) }},
	}
	if plan.Bins > 0 {
		columns = append(columns, table.Column[result]{Key: "bins", Cell: func(r result) table.Cell { return format.CountsCell(r.Bins) }})
	}
	return columns
}

// lastCounted returns the index of the last count that is not 0, or -1.
func lastCounted(counts []uint64) int {
	for i, n := range slices.Backward(counts) {
		if n > 0 {
			return i
		}
	}
	return -1
}

// writeBars draws the samples of all threads together. A bar is rounded up, so
// that a single bad sample shows.
func writeBars(w io.Writer, results []*latency.Result, width int) {
	counts := make([]uint64, len(results[0].Octaves))
	for _, r := range results {
		for i, n := range r.Octaves {
			counts[i] += n
		}
	}
	most := slices.Max(counts)
	if most == 0 {
		return
	}
	first, last := slices.IndexFunc(counts, func(n uint64) bool { return n > 0 }), lastCounted(counts)
	boundWidth, countWidth := len(format.Under(time.Microsecond<<last)), len(fmt.Sprint(most))
	room := uint64(max(width-boundWidth-countWidth-len("     "), 1))
	fmt.Fprintln(w)
	for i := first; i <= last; i++ {
		bar := strings.Repeat("#", int((counts[i]*room+most-1)/most))
		fmt.Fprintln(w, strings.TrimRight(fmt.Sprintf("%*s  %*d  %s", boundWidth, format.Under(time.Microsecond<<i), countWidth, counts[i], bar), " "))
	}
}

// writeBins lays out a column for each thread, as scripts that plot cyclictest's
// histogram expect it.
func writeBins(w io.Writer, results []*latency.Result) {
	line := func(label string, value func(*latency.Result) uint64) {
		values := make([]string, len(results))
		for i, r := range results {
			values[i] = fmt.Sprintf("%06d", value(r))
		}
		fmt.Fprintln(w, label, strings.Join(values, "\t"))
	}
	binned := func(r *latency.Result) (total uint64) {
		for _, n := range r.Bins {
			total += n
		}
		return total
	}
	fmt.Fprintln(w, "# Histogram")
	for bin := range results[0].Bins {
		line(fmt.Sprintf("%06d", bin), func(r *latency.Result) uint64 { return r.Bins[bin] })
	}
	line("# Total:", binned)
	line("# Min Latencies:", func(r *latency.Result) uint64 { return uint64(r.Min.Microseconds()) })
	line("# Avg Latencies:", func(r *latency.Result) uint64 { return uint64(r.Mean().Microseconds()) })
	line("# Max Latencies:", func(r *latency.Result) uint64 { return uint64(r.Max.Microseconds()) })
	line("# Histogram Overflows:", func(r *latency.Result) uint64 { return r.Count - binned(r) })
}
