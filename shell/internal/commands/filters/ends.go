package filters

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math"
	"os"
	"strings"

	"github.com/lagom-os/lagom/shell/internal/interp"
	"github.com/lagom-os/lagom/shell/internal/parse"
)

var (
	linesFlag = interp.Flag{Name: "-n", Long: "--lines", Value: "N", Help: "so many lines (default 10); -5 is short for -n 5"}
	bytesFlag = interp.Flag{Name: "-c", Long: "--bytes", Value: "N", Help: "so many bytes"}
)

// Head returns the command head.
func Head() *interp.Command {
	return endCommand("head", "print the first lines of files, or the input", "", head)
}

// Tail returns the command tail.
func Tail() *interp.Command {
	return endCommand("tail", "print the last lines of files, or the input",
		"Print the last lines of files, or of the input. With +N, print from the Nth on.", tail)
}

// An amount is how much of one end is wanted.
type amount struct {
	count     int64
	bytes     bool // and not lines
	fromStart bool // it was written +N
}

func endCommand(name, summary, detail string, print func(io.Writer, io.Reader, amount) error) *interp.Command {
	return filter(interp.Command{
		Name: name, Args: "[FILE...]", Flags: []interp.Flag{linesFlag, bytesFlag}, Summary: summary, Detail: detail,
		FlagAlias: func(_ *interp.Call, word string) string {
			if len(word) > 1 && strings.TrimRight(word, "0123456789") == "-" {
				return linesFlag.Name + "=" + word[1:]
			}
			return word
		},
		Run: func(c *interp.Call) error {
			word := c.Value(bytesFlag, c.Value(linesFlag, "10"))
			count, err := parse.Int("count", word, 0, math.MaxInt)
			if err != nil {
				return err
			}
			gap := ""
			return forEachInput(c, c.Args, func(name string, input *os.File) error {
				if len(c.Args) > 1 {
					fmt.Fprintf(c.Stdout, "%s==> %s <==\n", gap, name)
					gap = "\n"
				}
				return print(c.Stdout, input, amount{int64(count), c.Has(bytesFlag), word[0] == '+'})
			})
		},
	})
}

// head reads a buffer at a time, and prints each at once, since more may be long in coming.
func head(w io.Writer, r io.Reader, want amount) error {
	if want.bytes {
		_, err := stream(w, io.LimitReader(r, want.count))
		return err
	}
	lines := bufio.NewReaderSize(r, bufferSize)
	for want.count > 0 {
		if _, err := lines.Peek(1); err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		buffered, _ := lines.Peek(lines.Buffered())
		length := 0
		for line := range bytes.Lines(buffered) {
			if want.count == 0 {
				break
			}
			length += len(line)
			if line[len(line)-1] == '\n' {
				want.count--
			}
		}
		if _, err := w.Write(buffered[:length]); err != nil {
			return err
		}
		lines.Discard(length)
	}
	return nil
}

func tail(w io.Writer, r io.Reader, want amount) error {
	if want.fromStart {
		rest := bufio.NewReaderSize(r, bufferSize) // which head reads from as it is
		want.count = max(want.count-1, 0)
		if err := head(io.Discard, rest, want); err != nil {
			return err
		}
		_, err := stream(w, rest)
		return err
	}
	var kept []byte
	for chunk, trimAt := make([]byte, bufferSize), bufferSize; ; {
		n, err := r.Read(chunk)
		kept = append(kept, chunk[:n]...)
		if len(kept) >= trimAt || err != nil {
			kept = append(kept[:0], want.lastOf(kept)...)
			trimAt = 2*len(kept) + bufferSize
		}
		if err == io.EOF {
			_, err = w.Write(kept)
			return err
		}
		if err != nil {
			return err
		}
	}
}

func (want amount) lastOf(text []byte) []byte {
	if want.bytes {
		return text[max(0, int64(len(text))-want.count):]
	}
	start := len(text)
	for ; want.count > 0 && start > 0; want.count-- {
		start = bytes.LastIndexByte(text[:start-1], '\n') + 1
	}
	return text[start:]
}
