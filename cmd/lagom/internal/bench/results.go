package bench

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/lagom-os/lagom/cmd/internal/trial"
	"github.com/lagom-os/lagom/image"
	"github.com/lagom-os/lagom/qemu"
)

// version changes when a field or a row changes its meaning. Adding one does not change it.
const version = 1

// Results are what one "lagom bench" measured.
type Results struct {
	Version int        `json:"version"`
	Arch    image.Arch `json:"arch"`
	Accel   qemu.Accel `json:"accel"` // of the times; instructions are always counted under TCG
	Lagom   Figures    `json:"lagom"`
	Linux   Figures    `json:"linux,omitzero"`
}

// Figures are one kernel's results.
type Figures struct {
	Kernel    string                         `json:"kernel"`
	Rows      map[string]series              `json:"rows"`
	Latencies map[trial.Name][]time.Duration `json:"latencies,omitempty"` // the samples of all runs, sorted
	Where     map[string]string              `json:"where,omitempty"`     // for a watched row, the functions that its stretch was in
}

// add takes in one boot's reports.
func (f *Figures) add(rows []Row, o outcome) {
	if f.Rows == nil {
		f.Rows, f.Latencies = map[string]series{}, map[trial.Name][]time.Duration{}
	}
	f.Kernel = o.kernel
	for _, r := range rows {
		f.Rows[r.Name] = append(f.Rows[r.Name], r.from(o.reports))
		if r.setup == watched {
			if f.Where == nil {
				f.Where = map[string]string{}
			}
			f.Where[r.Name] = o.reports[r.trials[0]].Where
		}
	}
	for _, p := range plots {
		if samples := o.reports[p.trial].Samples; samples != nil {
			f.Latencies[p.trial] = slices.Sorted(slices.Values(append(f.Latencies[p.trial], samples...)))
		}
	}
}

// Empty reports whether there is nothing to show.
func (r *Results) Empty() bool { return len(r.rows()) == 0 }

// rows returns those that Lagom has figures for.
func (r *Results) rows() []Row {
	return slices.DeleteFunc(slices.Clone(rows), func(row Row) bool { return len(r.Lagom.Rows[row.Name]) == 0 })
}

// WriteJSON writes what Read reads.
func (r *Results) WriteJSON(w io.Writer) error { return json.NewEncoder(w).Encode(r) }

// Read reads results of this version or an earlier one.
func Read(text []byte) (*Results, error) {
	var header struct{ Version int }
	r := new(Results)
	err := json.Unmarshal(text, &header)
	switch {
	case err == nil && header.Version > version:
		return nil, fmt.Errorf("its format is version %d, and this lagom reads up to version %d; install a newer one", header.Version, version)
	case err == nil && header.Version < 1:
		err = errors.New("it has no version")
	case err == nil:
		err = cmp.Or(json.Unmarshal(text, r), refuseNulls(text))
	}
	if err == nil && r.Empty() {
		err = errors.New("it has no figures")
	}
	if err != nil {
		return nil, fmt.Errorf("it is not the output of \"lagom bench -json\": %w", err)
	}
	return r, nil
}

// refuseNulls looks for a null among the figures and samples, which package json reads as 0.
func refuseNulls(text []byte) error {
	type lists map[string][]*float64
	var file struct {
		Lagom, Linux struct{ Rows, Latencies lists }
	}
	if err := json.Unmarshal(text, &file); err != nil {
		return err
	}
	for _, named := range []lists{file.Lagom.Rows, file.Lagom.Latencies, file.Linux.Rows, file.Linux.Latencies} {
		for name, numbers := range named {
			if slices.Contains(numbers, nil) {
				return fmt.Errorf("%s has null in place of a number", name)
			}
		}
	}
	return nil
}
