package image

import (
	"slices"
	"strings"
)

// An offence is one way in which the kernel depends on the runtime.
type offence struct {
	path  []edge // from the kernel's code or data to the culprit, if that is elsewhere
	in    *symbol
	at    uint64 // the instruction at fault, or 0 if the whole symbol is
	cause string
}

var instructionCauses = map[kind]string{
	floatingPoint: "floating-point arithmetic: the kernel runs with a program's floating-point modes and flags",
	systemCall:    "a system call: there is no Linux below the kernel",
	undecodable:   "an instruction that the check cannot decode",
}

// check refuses a kernel that is not freestanding. It reports each offending
// line of the kernel's source, by the shortest path to a culprit.
func (g *graph) check() error {
	var offences []offence
	own := map[*symbol][]offence{}
	for _, s := range g.reached {
		own[s] = g.offencesIn(s)
	}
	for _, s := range g.reached {
		if !s.kernel {
			break
		}
		offences = append(offences, own[s]...)
		for _, e := range g.edges[s] {
			if o, found := g.nearest(e, own); found {
				offences = append(offences, o)
			}
		}
	}
	if len(offences) > 0 {
		return g.refusal(offences)
	}
	return nil
}

// offencesIn returns what is wrong with s itself.
func (g *graph) offencesIn(s *symbol) []offence {
	r := s.rule()
	if r.treatment == forbidden {
		return []offence{{in: s, cause: r.cause}}
	}
	if s.kernel && strings.HasSuffix(s.name, "..inittask") {
		return g.initialisers(s)
	}
	if !s.code || s.handwritten() || r.treatment != followed && r.treatment != shallow {
		return nil
	}
	var offences []offence
	for _, in := range g.disassemble(s) {
		if cause, ok := instructionCauses[in.kind]; ok {
			offences = append(offences, offence{in: s, at: in.pc, cause: cause})
		}
	}
	return offences
}

// initialisers blames each function in a package's list of initialisers.
func (g *graph) initialisers(task *symbol) []offence {
	const cause = "package initialisers never run: there is an init function, or a variable whose value the compiler cannot work out"
	var offences []offence
	for _, e := range g.edges[task] {
		offences = append(offences, offence{in: e.to, at: g.firstStatement(e.to), cause: cause})
	}
	if offences == nil {
		return []offence{{in: task, cause: cause}}
	}
	return offences
}

// firstStatement skips any code at the start of f that has no source.
func (l *linked) firstStatement(f *symbol) uint64 {
	for _, in := range l.disassemble(f) {
		if strings.HasSuffix(l.locate(in.pc).File, ".go") {
			return in.pc
		}
	}
	return f.start
}

// nearest searches breadth first from an edge that leaves the kernel's
// packages. It stops where a path returns to them: they answer for themselves.
func (g *graph) nearest(first edge, own map[*symbol][]offence) (offence, bool) {
	seen := map[*symbol]bool{}
	for paths := [][]edge{{first}}; len(paths) > 0; paths = paths[1:] {
		path := paths[0]
		s := path[len(path)-1].to
		if s.kernel || seen[s] {
			continue
		}
		seen[s] = true
		if len(own[s]) > 0 {
			o := own[s][0]
			o.path = path
			return o, true
		}
		for _, e := range g.edges[s] {
			paths = append(paths, append(slices.Clip(path), e))
		}
	}
	return offence{}, false
}
