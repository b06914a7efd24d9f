package filters

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/lagom-os/lagom/shell/internal/interp"
)

// countFlags are in the order of a tally's counts.
var countFlags = []interp.Flag{
	{Name: "-l", Long: "--lines", Help: "count the newlines"},
	{Name: "-w", Long: "--words", Help: "count the words"},
	{Name: "-c", Long: "--bytes", Help: "count the bytes"},
}

// Wc returns the command wc.
func Wc() *interp.Command {
	return filter(interp.Command{
		Name: "wc", Args: "[FILE...]", Flags: countFlags,
		Summary: "count lines, words and bytes",
		Run:     wc,
	})
}

// A tally counts what is written to it.
type tally struct {
	lines, words, bytes int64
	inWord              bool
}

func (t *tally) Write(p []byte) (int, error) {
	for _, b := range p {
		isSpace := b == ' ' || '\t' <= b && b <= '\r'
		if b == '\n' {
			t.lines++
		}
		if !isSpace && !t.inWord {
			t.words++
		}
		t.inWord = !isSpace
	}
	t.bytes += int64(len(p))
	return len(p), nil
}

func wc(c *interp.Call) error {
	print := func(t tally, name string) error {
		var fields []string
		for i, count := range []int64{t.lines, t.words, t.bytes} {
			if c.Has(countFlags[i]) || !slices.ContainsFunc(countFlags, c.Has) {
				fields = append(fields, fmt.Sprint(count))
			}
		}
		if len(c.Args) > 0 {
			fields = append(fields, name)
		}
		_, err := fmt.Fprintln(c.Stdout, strings.Join(fields, " "))
		return err
	}
	var total tally
	status := forEachInput(c, c.Args, func(name string, input *os.File) error {
		var t tally
		if _, err := stream(&t, input); err != nil {
			return err
		}
		total = tally{lines: total.lines + t.lines, words: total.words + t.words, bytes: total.bytes + t.bytes}
		return print(t, name)
	})
	if len(c.Args) > 1 {
		return cmp.Or(explain(print(total, "total")), status)
	}
	return status
}
