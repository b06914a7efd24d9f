package console

import (
	"bytes"
	"io"
	"unicode/utf8"
)

const (
	escape       = 0x1b
	maxKeyLength = 16

	homeKey = "\x01"
	endKey  = "\x05"
)

// A keyboard is the console as term.Terminal needs it. It reads one whole key
// at a time, so that the terminal never holds input that follows its line, and
// never waits for the rest of a sequence that will not come.
type keyboard struct {
	in  *Input
	out io.Writer
}

// Read returns one key. On Ctrl-C that is End, to leave the cursor after the
// abandoned line.
func (k *keyboard) Read(p []byte) (int, error) {
	var key []byte
	for {
		b, err := k.in.next()
		if err != nil {
			return copy(p, endKey), err
		}
		if !continues(key, b) {
			key = key[:0]
		}
		key = append(key, b)
		if complete(key) {
			return copy(p, translate(key)), nil
		}
	}
}

// continues reports whether b can be the next byte of an unfinished key.
func continues(key []byte, b byte) bool {
	switch {
	case len(key) == 0:
		return true
	case key[0] != escape:
		return !utf8.RuneStart(b)
	case len(key) == 1:
		return b == '[' || b == 'O'
	}
	return ' ' <= b && b <= '~' && len(key) < maxKeyLength
}

func complete(key []byte) bool {
	if key[0] == escape {
		return len(key) > 2 && key[len(key)-1] >= '@' // ECMA-48's final byte
	}
	return utf8.FullRune(key)
}

// translate returns the terminal's spelling of key, or nothing if it has none.
func translate(key []byte) string {
	if key[0] != escape {
		r, _ := utf8.DecodeRune(key)
		switch {
		case !utf8.RuneStart(key[0]):
			return "?" // such as Latin-1's micro sign, without which 5µs would be 5s
		case r == utf8.RuneError || string(r) == byteOrderMark:
			return ""
		}
		return string(key)
	}
	switch name := string(key[2:]); name {
	case "A", "B", "C", "D", "3~", "1;3C", "1;3D": // the arrows, Delete, Alt and an arrow
		return "\x1b[" + name
	case "1;5C", "1;5D": // Ctrl and an arrow
		return "\x1b[1;3" + name[3:]
	case "H", "1~", "7~":
		return homeKey
	case "F", "4~", "8~":
		return endKey
	}
	return ""
}

// Write drops the terminal's CR before each LF, since the console adds its own.
func (k *keyboard) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	if _, err := k.out.Write(bytes.ReplaceAll(p, []byte("\r\n"), []byte("\n"))); err != nil {
		return 0, err
	}
	return len(p), nil
}
