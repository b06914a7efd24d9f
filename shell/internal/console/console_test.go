package console

import (
	"context"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
)

func choices([]string, string) []string {
	return []string{"sched", "selftest", "TestIdleTakesTurns", "TestIdleWake"}
}

// edit returns the lines that keys enter, joined by "/", and the screen's bytes.
func edit(keys io.Reader) (lines, screen string) {
	var out strings.Builder
	var entered []string
	e := NewEditor(NewInput(keys), &out, 20, choices)
	for {
		switch line, err := e.ReadLine("> "); err {
		case nil:
			entered = append(entered, line)
		case ErrInterrupted:
		default:
			return strings.Join(entered, "/"), out.String()
		}
	}
}

func TestEditing(t *testing.T) {
	for _, test := range []struct{ name, keys, lines, shows string }{
		{"every kind of line end", "a\rb\nc\r\n\rd\r", "a/b/c//d", "> a\n> b\n"},
		{"erasing and moving", "ac\x1b[Dbx\x7f\x1b[1~<\x1bOF>\r", "<abc>", ""},
		{"history skips blanks and repeats", "a\rb\rb\r \r\x1b[A\x1bOA\r", "a/b/b/ /a", ""},
		{"Ctrl-C clears the line", "a\rjunk\x03\x1b[A\r", "a/a", "> junk^C\n> "},
		{"Ctrl-C after a stray escape", "junk\x1b\x03a\r", "a", ""},
		{"Ctrl-D ends only an empty line", "a\x04\r\x04b\r", "a", ""},
		{"a stray escape swallows nothing", "a\x1b\rb\x1b1\r", "a/b1", ""},
		{"unknown keys", "\ufeffa\x1b[15~\x1b[200~\xff\xc3µ\r", "aµ", ""},
		{"an endless escape sequence", "\x1b[" + strings.Repeat("1", 300) + "\x15a\r", "a", ""},
		{"Tab completes", "sc\t1\r", "sched 1", ""},
		{"Tab completes after a semicolon", "µ;se\t\r", "µ;selftest ", ""},
		{"Tab completes before the cursor", "sc-v\x02\x02\t\r", "sched -v", ""},
		{"Tab extends in any case", "te\t\r", "TestIdle", ""},
		{"Tab lists", "s\t\r", "s", "sched  selftest\n> s"},
		{"Tab without a match is a space", "x\t1\r", "x 1", ""},
		{"Tab after a space chooses nothing", "x \t1\r", "x 1", ""},
		{"pasted tabs do not complete", "\x1b[200~\tsc\t1\r\nse\t\x1b[201~2\rsc\t\r", " sc 1/se 2/sched ", ""},
		{"Ctrl-C ends a paste", "\x1b[200~a\x03sc\t\r", "sched ", ""},
		{"Latin-1 is not dropped", "5\xb5s\r", "5?s", ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			for _, keys := range []io.Reader{strings.NewReader(test.keys), iotest.OneByteReader(strings.NewReader(test.keys))} {
				lines, screen := edit(keys)
				if lines != test.lines || !strings.Contains(screen, test.shows) || strings.Contains(screen, "\r") {
					t.Errorf("lines %q and screen %q; want %q, and %q without a CR", lines, screen, test.lines, test.shows)
				}
			}
		})
	}
}

func TestInterruptCancelsOnlyTheForeground(t *testing.T) {
	in := NewInput(strings.NewReader(""))
	in.Foreground(func(ctx context.Context) {
		in.Interrupt()
		if ctx.Err() == nil {
			t.Error("the first was not cancelled")
		}
	})
	in.Foreground(func(ctx context.Context) {
		if ctx.Err() != nil {
			t.Error("the second was cancelled")
		}
	})
}

func TestReadAheadIsBoundedAndLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		script := strings.Repeat(strings.Repeat("x", 99)+"\n", maxAhead/25)
		source := strings.NewReader(script)
		var echo strings.Builder
		lines := NewTranscript(NewInput(source), &echo)
		synctest.Wait()
		if source.Len() < len(script)/2 {
			t.Errorf("read %d bytes ahead", len(script)-source.Len())
		}
		for err := error(nil); err == nil; {
			_, err = lines.ReadLine("")
		}
		if echo.String() != script+"\n" {
			t.Errorf("echoed %d bytes of %d", echo.Len(), len(script))
		}
	})
}
