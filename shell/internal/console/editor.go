package console

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/lagom-os/lagom/internal/abi"
)

// ErrTooLongToEdit means that a line at a terminal was skipped for its length.
var ErrTooLongToEdit = fmt.Errorf("the line is longer than %d characters, the most at a terminal", abi.MaxTypedLine)

// A Completer returns the words that may follow the words of a command, given how the next
// begins. One that ends with a slash is a directory, after which the word goes on.
type Completer func(words []string, typed string) []string

// An Editor reads lines from a person, with editing, history and completion.
type Editor struct {
	keyboard keyboard
	width    int
	choices  Completer
	history  history
}

// NewEditor returns an Editor for a terminal that is width characters wide.
// From then on, in echoes what is typed for programs.
func NewEditor(in *Input, out io.Writer, width int, choices Completer) *Editor {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.screen = out
	fmt.Fprint(out, markPastes)
	return &Editor{keyboard: keyboard{in, out}, width: width, choices: choices}
}

// Close leaves the terminal, if in has one, as NewEditor found it.
func (in *Input) Close() {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.screen != nil && !in.closed {
		in.closed = true
		fmt.Fprint(in.screen, unmarkPastes)
	}
}

// ReadLine prints prompt and returns the next line. Ctrl-D on an empty line is
// io.EOF.
func (e *Editor) ReadLine(prompt string) (string, error) {
	// A terminal cannot forget an abandoned line, so each line has its own.
	t := term.NewTerminal(&e.keyboard, prompt)
	t.History = &e.history
	overflowed := false
	t.AutoCompleteCallback = func(line string, pos int, key rune) (string, int, bool) {
		overflowed = utf8.RuneCountInString(line) >= abi.MaxTypedLine
		if key != '\t' {
			return "", 0, false
		}
		head := e.complete(t, line[:pos])
		return head + line[pos:], len(head), true
	}
	const height = 24 // the terminal makes no use of it
	if err := t.SetSize(e.width, height); err != nil {
		return "", err
	}
	line, err := t.ReadLine()
	if err == ErrInterrupted {
		fmt.Fprint(e.keyboard.out, "^C")
	}
	if err != nil {
		fmt.Fprintln(e.keyboard.out)
	}
	if err == nil && overflowed {
		return "", ErrTooLongToEdit
	}
	return line, err
}

// complete extends the last word of head as far as all its choices agree. If
// that adds nothing, it lists them. Without a choice, Tab is a space.
func (e *Editor) complete(list io.Writer, head string) string {
	command := head[strings.LastIndexAny(head, ";&|(")+1:]
	start := strings.LastIndexAny(command, " <>") + 1
	typed := command[start:]
	var matches []string
	for _, choice := range e.choices(strings.Fields(command[:start]), typed) {
		if len(choice) >= len(typed) && strings.EqualFold(choice[:len(typed)], typed) {
			matches = append(matches, choice)
		}
	}
	if len(matches) == 0 {
		return head + " "
	}
	common := matches[0]
	if !strings.HasSuffix(common, "/") {
		common += " "
	}
	for _, match := range matches[1:] {
		for !strings.HasPrefix(match, common) {
			common = common[:len(common)-1]
		}
	}
	if len(common) <= len(typed) || typed == "" && len(matches) > 1 {
		fmt.Fprintln(list, strings.Join(matches, "  "))
		return head
	}
	return strings.TrimSuffix(head, typed) + common
}

const maxHistory = 500

// history is the lines entered, oldest first, without blanks and repeats.
type history []string

func (h *history) Len() int          { return len(*h) }
func (h *history) At(age int) string { return (*h)[len(*h)-1-age] }

func (h *history) Add(line string) {
	if strings.TrimSpace(line) == "" || h.Len() > 0 && h.At(0) == line {
		return
	}
	*h = append((*h)[max(0, h.Len()+1-maxHistory):], line)
}
