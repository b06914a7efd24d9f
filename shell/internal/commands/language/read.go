package language

import (
	"io"
	"math"
	"strings"

	"github.com/lagom-os/lagom/shell/internal/exit"
	"github.com/lagom-os/lagom/shell/internal/interp"
	"github.com/lagom-os/lagom/shell/internal/script"
)

var rawFlag = interp.Flag{Name: "-r", Help: "a backslash is a character like any other"}

// Read returns the command read.
func Read() *interp.Command {
	return &interp.Command{
		Name: "read", Args: "NAME...", Min: 1, Max: math.MaxInt, Standard: true, Place: interp.InShell,
		Flags:   []interp.Flag{rawFlag},
		Summary: "read a line into variables",
		Detail: `Read a line, and give a word of it to each variable, and the rest to the last.
The characters of IFS part the words. It fails at the end of the input.`,
		Run: read,
	}
}

const blanks = " \t\n"

// A char is a byte of the line, which may not be UTF-8.
type char struct {
	byte
	parts bool // it is in IFS, and not escaped
}

func (c char) isBlank() bool { return c.parts && strings.IndexByte(blanks, c.byte) >= 0 }

func read(c *interp.Call) error {
	if err := c.ForEach(c.Args, checkName); err != nil {
		return err
	}
	line, err := readChars(c)
	if err != nil && err != io.EOF {
		return err
	}
	for i, name := range c.Args {
		line = trimBlanks(line)
		var value []byte
		for len(line) > 0 && (!line[0].parts || i == len(c.Args)-1) {
			value, line = append(value, line[0].byte), line[1:]
		}
		if line = trimBlanks(line); len(line) > 0 && line[0].parts {
			line = line[1:]
		}
		if err := c.Vars.Set(name, string(value)); err != nil {
			return err
		}
	}
	return exit.Of(err == nil)
}

// readChars reads a line, and those that an escaped newline joins to it.
func readChars(c *interp.Call) (line []char, err error) {
	separators, set := c.Variable("IFS")
	if !set {
		separators = blanks
	}
	for joined := true; joined && err == nil && len(line) <= script.MaxText; {
		var text string
		text, err = c.ReadLine()
		escaped := false
		for _, b := range []byte(strings.TrimSuffix(text, "\n")) {
			if b == '\\' && !escaped && !c.Has(rawFlag) {
				escaped = true
				continue
			}
			line, escaped = append(line, char{b, !escaped && strings.IndexByte(separators, b) >= 0}), false
		}
		joined = escaped
	}
	return line, err
}

func trimBlanks(line []char) []char {
	for len(line) > 0 && line[0].isBlank() {
		line = line[1:]
	}
	for len(line) > 0 && line[len(line)-1].isBlank() {
		line = line[:len(line)-1]
	}
	return line
}
