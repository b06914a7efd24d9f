package bench

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
)

// WriteTable writes each row's medians, their spread and ratio, and its target.
func (r *Results) WriteTable(w io.Writer) error {
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n\n", r.caption())
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	line := func(row, lagom, linux, ratio, target, verdict string) {
		cells := []string{row, lagom, linux, ratio, target, verdict}
		if r.Linux.Kernel == "" {
			cells = []string{row, lagom, target, verdict}
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	line("ROW", "LAGOM\t", "LINUX\t", "RATIO", "TARGET", "")
	for _, row := range r.rows() {
		lagom, linux := r.Lagom.Rows[row.Name], r.Linux.Rows[row.Name]
		ratio := ""
		if len(linux) > 0 && linux.median() != 0 {
			ratio = threeDigits(lagom.median() / linux.median())
		}
		line(row.Name, row.cells(lagom), row.cells(linux), ratio, row.target.describe(row.unit), string(row.target.judge(lagom, linux, row.setup.isWallClock())))
	}
	table.Flush()
	for _, row := range r.rows() {
		if where := r.Lagom.Where[row.Name]; where != "" {
			fmt.Fprintf(&text, "\n%s: %s", row.Name, where)
		}
	}
	for line := range strings.Lines(text.String()) {
		if _, err := fmt.Fprintln(w, strings.TrimRight(line, " \n")); err != nil {
			return err
		}
	}
	return nil
}

func (r *Results) caption() string {
	kernels := r.Lagom.Kernel
	if r.Linux.Kernel != "" {
		kernels += " and " + r.Linux.Kernel
	}
	runs := 0
	for _, figures := range r.Lagom.Rows {
		runs = max(runs, len(figures))
	}
	what := "one run"
	if runs > 1 {
		what = fmt.Sprintf("medians of %d runs ± half their range", runs)
	}
	return fmt.Sprintf("%s, %s under %v: %s", kernels, r.Arch, r.Accel, what)
}

// cells returns the median and the spread, with a tab between.
func (r Row) cells(s series) string {
	switch {
	case len(s) == 0:
		return "\t"
	case len(s) == 1:
		return r.unit.format(s[0]) + "\t"
	case math.IsInf(s.spread(), 0):
		return fmt.Sprintf("%s\tto %s", r.unit.format(0), r.unit.format(slices.Max(s)))
	}
	return fmt.Sprintf("%s\t±%.0f%%", r.unit.format(s.median()), 100*s.spread())
}

func (u unit) format(x float64) string {
	switch {
	case u == nanoseconds && x >= 1e9:
		return threeDigits(x/1e9) + " s"
	case u == nanoseconds && x >= 1e6:
		return threeDigits(x/1e6) + " ms"
	case u == nanoseconds:
		return threeDigits(x/1e3) + " µs"
	case u == instructions && x >= 1e6:
		return fmt.Sprintf("%.1fM instr", x/1e6)
	case u == instructions:
		return fmt.Sprintf("%.0f instr", x)
	case u == thousandths:
		return threeDigits(x) + " ‰"
	case u == events && x == math.Trunc(x):
		return fmt.Sprintf("%.0f", x)
	case u == events:
		return threeDigits(x)
	case u == throughput:
		return threeDigits(x) + " MB/s"
	case u == requestRate:
		return threeDigits(x) + " /s"
	case u == bytesEach:
		return threeDigits(x/1024) + " KiB"
	}
	return threeDigits(x) + "×"
}

// threeDigits has no exponent, and at most three decimals. Its limits are those that round up to 1, 10 and 100.
func threeDigits(x float64) string {
	decimals := 3
	for limit := 0.9995; decimals > 0 && math.Abs(x) >= limit; limit *= 10 {
		decimals--
	}
	return strconv.FormatFloat(x, 'f', decimals, 64)
}
