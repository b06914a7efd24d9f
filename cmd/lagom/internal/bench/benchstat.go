package bench

import (
	"io"
	"strings"

	"golang.org/x/perf/benchfmt"
)

// WriteBenchstat writes every run's figures as Go's benchmarks do. The key
// "kernel" tells Linux's from Lagom's, and Linux's come first, as the base.
func (r *Results) WriteBenchstat(w io.Writer) error {
	out := benchfmt.NewWriter(w)
	for _, figures := range []Figures{r.Linux, r.Lagom} {
		result := benchfmt.Result{Iters: 1}
		for _, setting := range [][2]string{{"goarch", string(r.Arch)}, {"accel", string(r.Accel)}, {"kernel", figures.Kernel}} {
			result.Config = append(result.Config, benchfmt.Config{Key: setting[0], Value: []byte(setting[1]), File: true})
		}
		for _, row := range r.rows() {
			result.Name = benchfmt.Name(strings.ToUpper(row.Name[:1]) + row.Name[1:])
			for _, figure := range figures.Rows[row.Name] {
				result.Values = []benchfmt.Value{{Value: figure, Unit: string(row.unit)}}
				if err := out.Write(&result); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
