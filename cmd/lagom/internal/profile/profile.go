// Package profile turns QEMU's log of what one CPU executes into a pprof profile
// of the kernel. Nothing is sampled: every instruction is counted, with its
// call stack, whether interrupts are on or off. From the log of several CPUs it
// also finds the longest that any had them off.
package profile

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"strings"

	pprof "github.com/google/pprof/profile"

	"github.com/lagom-os/lagom/cmd/internal/trial"
)

const (
	module        = "github.com/lagom-os/lagom/"
	stackSwitcher = module + "arch.Switch"
)

// A Profile gathers the logs of runs of one kernel with the guest program bench.
type Profile struct {
	text, switcher span    // the kernel's
	begin, end     address // the guest's marks
	debug          *debugInfo
	sources        Sources

	out       pprof.Profile
	locations map[address]*pprof.Location
	functions map[position]*pprof.Function // by name and file
}

// Sources are the directories where pprof will find the kernel's source code.
type Sources struct{ Lagom, Standard string }

func (s Sources) locate(file string) string {
	if rest, ours := strings.CutPrefix(file, module); ours {
		return s.Lagom + "/" + rest
	}
	if top, _, nested := strings.Cut(file, "/"); nested && !strings.Contains(top, ".") {
		return s.Standard + "/" + file
	}
	return file
}

// New returns an empty profile, given the path of the kernel's ELF file.
func New(kernelPath string, sources Sources) (*Profile, error) {
	p := newProfile(sources)
	if err := p.readKernel(kernelPath); err != nil {
		return nil, fmt.Errorf("reading the kernel: %w", err)
	}
	kernel := p.out.Mapping[0]
	kernel.File, kernel.Start, kernel.Limit = kernelPath, uint64(p.text.start), uint64(p.text.end)
	return p, nil
}

func newProfile(sources Sources) *Profile {
	p := &Profile{sources: sources, locations: map[address]*pprof.Location{}, functions: map[position]*pprof.Function{}}
	instructions := &pprof.ValueType{Type: "instructions", Unit: "count"}
	p.out.SampleType, p.out.PeriodType, p.out.Period = []*pprof.ValueType{instructions}, instructions, 1
	p.out.Mapping = []*pprof.Mapping{{ID: 1, HasFunctions: true, HasFilenames: true, HasLineNumbers: true, HasInlineFrames: true}}
	return p
}

func (p *Profile) readKernel(path string) error {
	file, err := elf.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if p.switcher, err = findFunction(file, stackSwitcher); err != nil {
		return err
	}
	p.text = textOf(file)
	p.debug, err = readDebugInfo(file)
	return err
}

// Follow says which guest the next logs are of.
func (p *Profile) Follow(program []byte) error {
	file, err := elf.NewFile(bytes.NewReader(program))
	if err != nil {
		return err
	}
	begin, beginErr := findFunction(file, trial.BeginMark)
	end, endErr := findFunction(file, trial.EndMark)
	p.begin, p.end = begin.start, end.start
	return errors.Join(beginErr, endErr)
}

// Flags returns what makes QEMU write the log that Add reads.
func (p *Profile) Flags(logPath string) []string {
	return logFlags(logPath, p.text, span{p.begin, p.begin + 1}, span{p.end, p.end + 1})
}

// A window passes on what the kernel does between the guest's marks.
type window struct {
	*Profile
	*tracker
	open, closed bool
}

func (w *window) ran(_ cpu, r run) {
	switch at := r.instructions[0]; {
	case at == w.begin:
		w.open = true
	case at == w.end:
		w.endStretch()
		w.open, w.closed = false, w.open
	case w.open:
		w.tracker.ran(r)
	}
}

func (w *window) trapped(at address) {
	switch {
	case w.open && w.text.holds(at):
		w.tracker.trapped(at)
	case w.open:
		w.endStretch()
	}
}

// Add counts the instructions between the marks in a log, or from its beginning
// to the end mark, and returns their number. Its samples get the label row.
func (p *Profile) Add(row string, log io.Reader, fromBoot bool) (total int64, err error) {
	w := &window{Profile: p, tracker: newTracker(p.switcher), open: fromBoot}
	if err := readLog(log, w); err != nil {
		return 0, err
	}
	if !w.closed {
		return 0, errors.New("QEMU's log does not show the measured part")
	}
	label := map[string][]string{"row": {row}}
	for s, n := range w.counts {
		var callers []*pprof.Location
		for _, at := range s.callers() {
			callers = append(callers, p.location(at))
		}
		for _, at := range s.instructions[:s.length] {
			stack := append([]*pprof.Location{p.location(at)}, callers...)
			p.out.Sample = append(p.out.Sample, &pprof.Sample{Location: stack, Value: []int64{n}, Label: label})
			total += n
		}
	}
	return total, nil
}

func (p *Profile) location(at address) *pprof.Location {
	if p.locations[at] == nil {
		l := &pprof.Location{ID: uint64(len(p.locations) + 1), Mapping: p.out.Mapping[0], Address: uint64(at)}
		for _, where := range p.debug.positions(at) {
			l.Line = append(l.Line, pprof.Line{Function: p.function(where), Line: int64(where.line)})
		}
		p.locations[at], p.out.Location = l, append(p.out.Location, l)
	}
	return p.locations[at]
}

func (p *Profile) function(where position) *pprof.Function {
	where.line = 0
	if p.functions[where] == nil {
		f := &pprof.Function{
			ID: uint64(len(p.functions) + 1), Name: strings.ReplaceAll(where.function, module, ""),
			SystemName: where.function, Filename: p.sources.locate(where.file),
		}
		p.functions[where], p.out.Function = f, append(p.out.Function, f)
	}
	return p.functions[where]
}

// Write writes the profile in pprof's format.
func (p *Profile) Write(w io.Writer) error { return p.out.Compact().Write(w) }
