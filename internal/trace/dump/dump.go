// Package dump writes a trace as lines of text that survive a serial log. It
// needs no heap, so the kernel and the shell both use it. docs/contributing/formats.md has
// the format, and package trace reads it.
package dump

import (
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/text"
)

// Every line has Marker, Version and a space before its body, and Seal and four
// hexadecimal digits after it.
const (
	Marker  = "@lagom"
	Version = 3
	Seal    = " *"
)

// A Sum is a checksum: 32-bit FNV-1a, which package hash/fnv offers only on the heap.
type Sum uint32

// EmptySum is the Sum of nothing.
const EmptySum Sum = 2166136261

// Add returns the Sum of what s is of, and then p.
func (s Sum) Add(p []byte) Sum {
	const prime = 16777619
	for _, b := range p {
		s = (s ^ Sum(b)) * prime
	}
	return s
}

// Check returns the four digits that seal a line with this body.
func Check(body []byte) [4]byte {
	sum := EmptySum.Add(body)
	sum ^= sum >> 16
	return [...]byte{hex[sum>>12&15], hex[sum>>8&15], hex[sum>>4&15], hex[sum&15]}
}

const hex = "0123456789abcdef"

// A Writer makes the lines of one dump, from Begin to End. Each is good until
// the next is made.
type Writer struct {
	sum  Sum // of the bodies so far
	body [160]byte
	line [192]byte
}

// Begin returns the first line.
func (w *Writer) Begin(s *abi.TraceSpan) []byte {
	w.sum = EmptySum
	return w.seal(text.Append(w.body[:0], "begin %d %d %d %d %d %d",
		int(s.CPUs), int(s.Start), int(s.End), s.Mark.Task, int(s.Mark.From), int(s.Mark.To)))
}

// Lost returns the line that says how many of a CPU's events were overwritten.
func (w *Writer) Lost(cpu abi.CPU, events uint64) []byte {
	return w.seal(text.Append(w.body[:0], "lost %d %d", cpu, events))
}

// Task returns the line that names a task.
func (w *Writer) Task(t *abi.TraceTask) []byte {
	return w.seal(appendName(text.Append(w.body[:0], "task %d %d ", t.ID, t.Program), &t.Name))
}

// Thread returns the line that gives a thread's own name.
func (w *Writer) Thread(id abi.TaskID, name *abi.Name) []byte {
	return w.seal(appendName(text.Append(w.body[:0], "thread %d ", id), name))
}

// appendName percent-encodes whatever a log or the parser would take for something else.
func appendName(body []byte, name *abi.Name) []byte {
	for _, b := range name.Bytes() {
		if b <= ' ' || b > '~' || b == '%' || b == '@' || b == '*' {
			body = text.Append(body, "%%%s%s", hex[b>>4:][:1], hex[b&15:][:1])
		} else {
			body = body[:len(body)+1]
			body[len(body)-1] = b
		}
	}
	return body
}

// Event returns the line for something that a CPU did.
func (w *Writer) Event(on abi.CPU, e *abi.Event) []byte {
	return w.seal(text.Append(w.body[:0], "e %d %d %d %d %d %d %d %d %d %d %d %d",
		on, int(e.At), int(e.Kind), e.Task, e.Other, int(e.When),
		int(e.CPU), int(e.Policy), int(e.Priority), int(e.Group), int(e.Readiness), int(e.Arrival)))
}

// End returns the last line.
func (w *Writer) End() []byte { return w.seal(text.Append(w.body[:0], "end %d", uint64(w.sum))) }

func (w *Writer) seal(body []byte) []byte {
	w.sum = w.sum.Add(body)
	check := Check(body)
	return text.Append(w.line[:0], "%s%d %s%s%s\n", Marker, Version, body, Seal, check[:])
}
