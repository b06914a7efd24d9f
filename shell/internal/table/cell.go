package table

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// A Cell is one value, in both forms.
type Cell struct {
	text, json string
}

// String returns the text form.
func (c Cell) String() string { return c.text }

// As returns c with another text form.
func (c Cell) As(text string) Cell { return Cell{text, c.json} }

// Marked returns c with a mark after its text.
func (c Cell) Marked(mark string) Cell { return c.As(c.text + mark) }

// OrDash shows a value that is zero or empty as a dash.
func (c Cell) OrDash() Cell {
	switch c.json {
	case `0`, `""`, `[]`:
		return c.As("-")
	}
	return c
}

// String returns a cell that holds s.
func String(s string) Cell { return Cell{s, quote(s)} }

// quote returns a string as package json writes it. That package would be a twentieth of
// the shell, which every machine loads.
func quote(s string) string {
	const short, letters = "\"\\\b\f\n\r\t", `"\bfnrt`
	quoted := []byte{'"'}
	for i, r := range s {
		switch at := strings.IndexRune(short, r); {
		case at >= 0:
			quoted = append(quoted, '\\', letters[at])
		case r < ' ', strings.ContainsRune("<>&\u2028\u2029", r), r == utf8.RuneError && !strings.HasPrefix(s[i:], "\ufffd"):
			quoted = fmt.Appendf(quoted, `\u%04x`, r)
		default:
			quoted = utf8.AppendRune(quoted, r)
		}
	}
	return string(append(quoted, '"'))
}

// Bool returns a cell that reads yes or no.
func Bool(b bool) Cell {
	if b {
		return Cell{"yes", "true"}
	}
	return Cell{"no", "false"}
}

// Int returns a cell that holds n.
func Int[N ~int | ~int8 | ~int32 | ~int64 | ~uint8 | ~uint32 | ~uint64](n N) Cell {
	digits := strconv.FormatInt(int64(n), 10)
	return Cell{digits, digits}
}

// Ratio returns part/whole × scale to one decimal place, or 0 if whole is 0.
func Ratio[N ~int64 | ~uint64](part, whole N, scale float64) Cell {
	var tenths float64
	if whole != 0 {
		tenths = math.Round(float64(part) / float64(whole) * scale * 10)
	}
	return Cell{strconv.FormatFloat(tenths/10, 'f', 1, 64), exact(tenths / 10)}
}

// Micros returns d, which JSON gives in microseconds.
func Micros(d time.Duration) Cell { return duration(d, time.Microsecond) }

// Millis returns d, which JSON gives in milliseconds.
func Millis(d time.Duration) Cell { return duration(d, time.Millisecond) }

// duration's text has about three figures, in the unit that suits them.
func duration(d, jsonUnit time.Duration) Cell {
	unit, suffix := time.Microsecond, "us"
	switch {
	case d.Abs() >= time.Second:
		unit, suffix = time.Second, "s"
	case d.Abs() >= time.Millisecond:
		unit, suffix = time.Millisecond, "ms"
	}
	step := unit
	for d.Abs() < 100*step && step > unit/100 {
		step /= 10
	}
	return Cell{exact(float64(d.Round(step))/float64(unit)) + suffix, exact(float64(d) / float64(jsonUnit))}
}

func exact(f float64) string { return strconv.FormatFloat(f, 'f', -1, 64) }

// List returns a cell that holds the others, as an array.
func List(cells []Cell) Cell {
	var texts, values []string
	for _, c := range cells {
		texts, values = append(texts, c.text), append(values, c.json)
	}
	return Cell{strings.Join(texts, " "), "[" + strings.Join(values, ",") + "]"}
}

// A Member is a cell with its key in an Object.
type Member struct {
	Key  string
	Cell Cell
}

// Object returns a cell that holds the others by name. Its text is its JSON.
func Object(members []Member) Cell {
	pairs := make([]string, len(members))
	for i, m := range members {
		pairs[i] = `"` + m.Key + `":` + m.Cell.json
	}
	object := "{" + strings.Join(pairs, ",") + "}"
	return Cell{object, object}
}
