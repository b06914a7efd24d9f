package image

import (
	"debug/dwarf"
	"fmt"
	"slices"
	"strings"
)

// refusal explains offences, each like this:
//
//	kernel/log.go:12: kernel.describe calls strconv.Itoa
//	    strconv/number.go:216: strconv.Itoa calls runtime.newobject
//	    a value escapes to the heap
func (g *graph) refusal(offences []offence) error {
	var reports []string
	for _, o := range offences {
		var lines []string
		for _, e := range o.path {
			verb := "refers to"
			if e.call {
				verb = "calls"
			}
			lines = append(lines, fmt.Sprintf("%s %s %s", g.describe(e.from, e.at), verb, e.to.shortName()))
		}
		if o.at != 0 || lines == nil {
			lines = append(lines, g.describe(o.in, o.at))
		}
		if report := strings.Join(append(lines, o.cause), "\n    "); !slices.Contains(reports, report) {
			reports = append(reports, report)
		}
	}
	return fmt.Errorf("the %s kernel is not freestanding:\n%s", g.arch, strings.Join(reports, "\n"))
}

// describe names s and, if it is code, the line of it that pc belongs to.
func (l *linked) describe(s *symbol, pc uint64) string {
	if !s.code {
		return s.shortName()
	}
	at := l.locate(pc)
	if file, line, ok := l.inlinedAt(pc); ok {
		return fmt.Sprintf("%s:%d: %s (through %s:%d)", file, line, at.Func, at.File, at.Line)
	}
	return fmt.Sprintf("%s:%d: %s", at.File, at.Line, at.Func)
}

// inlinedAt finds the outermost call whose inlined body holds pc. The line
// table alone would blame the callee's source.
func (l *linked) inlinedAt(pc uint64) (file string, line int64, ok bool) {
	r := l.debug.Reader()
	unit, err := r.SeekPC(pc)
	if err != nil {
		return "", 0, false
	}
	table, err := l.debug.LineReader(unit)
	if err != nil || table == nil {
		return "", 0, false
	}
	for e, _ := r.Next(); e != nil && e.Tag != dwarf.TagCompileUnit; e, _ = r.Next() {
		if e.Tag != dwarf.TagInlinedSubroutine {
			continue
		}
		ranges, _ := l.debug.Ranges(e)
		if !slices.ContainsFunc(ranges, func(r [2]uint64) bool { return r[0] <= pc && pc < r[1] }) {
			continue
		}
		index, _ := e.Val(dwarf.AttrCallFile).(int64)
		line, _ = e.Val(dwarf.AttrCallLine).(int64)
		if files := table.Files(); index < int64(len(files)) && files[index] != nil {
			return strings.TrimPrefix(files[index].Name, module), line, true
		}
	}
	return "", 0, false
}
