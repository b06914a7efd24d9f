package console

import (
	"fmt"
	"io"
	"strings"

	"github.com/lagom-os/lagom/internal/abi"
)

const byteOrderMark = "\ufeff"

// ErrTooLong means that a line was skipped for its length.
var ErrTooLong = fmt.Errorf("the line is longer than %d bytes", abi.MaxLine)

// A Transcript reads lines from a pipe, and echoes each after its prompt.
type Transcript struct {
	in  *Input
	out io.Writer
}

// NewTranscript returns a Transcript that echoes to out.
func NewTranscript(in *Input, out io.Writer) *Transcript {
	return &Transcript{in, out}
}

// ReadLine prints prompt and returns the next line.
func (t *Transcript) ReadLine(prompt string) (string, error) {
	fmt.Fprint(t.out, prompt)
	line, err := t.read()
	if err == ErrInterrupted {
		fmt.Fprint(t.out, "^C")
	}
	fmt.Fprintln(t.out, line)
	return line, err
}

func (t *Transcript) read() (string, error) {
	var line []byte
	for {
		b, err := t.in.next()
		switch {
		case b == '\n', err == io.EOF && len(line) > 0:
			if len(line) > abi.MaxLine {
				return "", ErrTooLong
			}
			return strings.TrimPrefix(string(line), byteOrderMark), nil
		case err != nil:
			return "", err
		case len(line) <= abi.MaxLine:
			line = append(line, b)
		}
	}
}
