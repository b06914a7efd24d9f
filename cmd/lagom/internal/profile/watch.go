package profile

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

// A Watch finds the longest stretch for which a CPU has interrupts off, from
// the first program's start until the kernel is asked to power off.
type Watch struct {
	text         span
	functions    []function // by address
	vectors      span       // where interrupts and faults come in
	syscallEntry address    // on x86-64, whose system calls have a way of their own
	begin, end   address
}

type function struct {
	span
	name string
}

// NewWatch takes the path of the kernel's ELF file.
func NewWatch(kernelPath string) (*Watch, error) {
	file, err := elf.Open(kernelPath)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	symbols, err := file.Symbols()
	if err != nil {
		return nil, fmt.Errorf("reading the kernel: %w", err)
	}
	var functions []function
	for _, s := range symbols {
		if elf.ST_TYPE(s.Info) == elf.STT_FUNC && s.Size > 0 {
			name := strings.TrimSuffix(strings.ReplaceAll(s.Name, module, ""), ".abi0")
			functions = append(functions, function{span{address(s.Value), address(s.Value + s.Size)}, name})
		}
	}
	return newWatch(textOf(file), functions)
}

func newWatch(text span, functions []function) (*Watch, error) {
	slices.SortFunc(functions, func(a, b function) int { return cmp.Compare(a.start, b.start) })
	w := &Watch{text: text, functions: functions}
	for _, f := range functions {
		switch f.name {
		case "stubs", "vectors":
			w.vectors = f.span
		case "syscallEntry":
			w.syscallEntry = f.start
		case "kernel.(*Task).EnterUser":
			w.begin = f.start
		case "kernel.PowerOff":
			w.end = f.start
		}
	}
	if w.vectors.start == 0 || w.begin == 0 || w.end == 0 {
		return nil, errors.New("the kernel has no symbol for its trap vectors, Task.EnterUser or PowerOff")
	}
	return w, nil
}

// Flags returns what makes QEMU write the log that Longest reads.
func (w *Watch) Flags(logPath string) []string { return logFlags(logPath, w.text) }

// A Stretch is instructions that one CPU ran with interrupts off.
type Stretch struct {
	Instructions int
	Where        string // its functions, for a person
}

// Longest reads a whole boot's log.
func (w *Watch) Longest(log io.Reader) (Stretch, error) {
	v := &vigil{Watch: w}
	if err := readLog(log, v); err != nil {
		return Stretch{}, err
	}
	if !v.closed || v.longest.length == 0 {
		return Stretch{}, errors.New("QEMU's log does not show a program's start and the power-off")
	}
	return Stretch{v.longest.length, w.describe(v.longest)}, nil
}

// A vigil follows every CPU through one log.
type vigil struct {
	*Watch
	cpus         []mask
	open, closed bool
	longest      trail
}

// A mask is the state of one CPU's interrupts.
//
// A trap turns them off, and its return puts back what it found, on whichever
// stack that is. One that finds them off is a fault in a copy for a program,
// which returns without a switch, so a count of those for each CPU is enough.
type mask struct {
	off       bool
	nested    int
	inVectors bool
	counts    bool // the stretch began after the boot
	trail
}

// A trail is the code that a stretch ran.
type trail struct {
	pieces [][]address
	length int
}

func (v *vigil) trapped(address) {} // the code at the vectors shows whose it is

func (v *vigil) ran(id cpu, r run) {
	for int(id) >= len(v.cpus) {
		v.cpus = append(v.cpus, mask{})
	}
	m, first := &v.cpus[id], r.instructions[0]
	switch {
	case v.closed:
		return
	case first == v.begin:
		v.open = true
	case first == v.end:
		for i := range v.cpus {
			v.turn(&v.cpus[i], false)
		}
		v.closed = true
		return
	case first == v.syscallEntry, v.vectors.holds(first) && !m.inVectors:
		if m.off {
			m.nested++
		}
		v.turn(m, true)
	}
	m.inVectors = v.vectors.holds(first)

	done := 0
	for _, change := range r.maskings {
		if change.index < r.length {
			m.add(r.instructions[done : change.index+1])
			v.turn(m, change.off)
			done = change.index + 1
		}
	}
	m.add(r.instructions[done:r.length])
	switch returns := r.exit == byTrapReturn && r.length == len(r.instructions); {
	case returns && m.nested > 0:
		m.nested--
	case returns:
		v.turn(m, false)
	}
}

func (m *mask) add(instructions []address) {
	if m.off && m.counts && len(instructions) > 0 {
		m.pieces, m.length = append(m.pieces, instructions), m.length+len(instructions)
	}
}

// turn sets a CPU's interrupts, which may begin or end a stretch.
func (v *vigil) turn(m *mask, off bool) {
	if off == m.off {
		return
	}
	if m.length > v.longest.length {
		v.longest, m.trail = m.trail, v.longest
	}
	m.off, m.counts, m.trail = off, v.open, trail{pieces: m.pieces[:0]}
}

// describe names the first functions of a trail, and those that most of it is in.
func (w *Watch) describe(t trail) string {
	const firsts, largest = 3, 5
	var order []string
	counts := map[string]int{}
	for _, piece := range t.pieces {
		name := w.functionAt(piece[0])
		// Every stretch begins in assembly or in package arch.
		if counts[name] == 0 && strings.Contains(name, ".") && !strings.HasPrefix(name, "arch.") {
			order = append(order, name)
		}
		counts[name] += len(piece)
	}
	names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	text := "begins with " + strings.Join(order[:min(firsts, len(order))], ", ") + "\n"
	for _, name := range names[:min(largest, len(names))] {
		text += fmt.Sprintf("%8d in %s\n", counts[name], name)
	}
	return text
}

func (w *Watch) functionAt(a address) string {
	after, _ := slices.BinarySearchFunc(w.functions, a+1, func(f function, a address) int { return cmp.Compare(f.start, a) })
	if after == 0 || !w.functions[after-1].holds(a) {
		return fmt.Sprintf("%#x", a)
	}
	return w.functions[after-1].name
}
