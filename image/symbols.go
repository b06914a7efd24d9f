package image

import (
	"slices"
	"strings"

	"github.com/lagom-os/lagom/internal/symtab"
)

// symbolTable covers the functions that can run. The linker's own line table
// is mostly about the runtime, and only the runtime or a heap can read it.
func (g *graph) symbolTable() symtab.Table {
	var spans []symtab.Span
	for _, f := range slices.SortedFunc(slices.Values(g.live()), byAddress) {
		first := len(spans)
		for _, in := range g.disassemble(f) {
			at := g.locate(in.pc)
			if len(spans) > first {
				last := &spans[len(spans)-1]
				if at == last.Location || at.Line <= 0 { // padding has no line
					continue
				}
				last.End = in.pc
			}
			spans = append(spans, symtab.Span{Start: in.pc, End: f.end, Location: at})
		}
	}
	return symtab.Build(spans)
}

// locate returns the source of the instruction at pc. For inlined code that is
// the callee's file and line, in the caller's name.
func (l *linked) locate(pc uint64) symtab.Location {
	file, line, _ := l.lines.PCToLine(pc)
	return symtab.Location{Func: l.symbolAt(pc).shortName(), File: strings.TrimPrefix(file, module), Line: line}
}

// shortName leaves out the module, the ABI and a generic function's shapes.
func (s *symbol) shortName() string {
	if s.name == "" {
		return "unnamed data"
	}
	name := strings.TrimSuffix(s.name, ".abi0")
	if open, shut := strings.Index(name, "[go.shape."), strings.LastIndex(name, "]"); 0 <= open && open < shut {
		name = name[:open] + "[...]" + name[shut+1:]
	}
	return strings.ReplaceAll(name, module, "")
}
