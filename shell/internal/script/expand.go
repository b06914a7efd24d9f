package script

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/exit"
)

// Parameters are what the words of a script can refer to.
type Parameters struct {
	Vars        *Variables
	Args        []string    // $0, $1 and so on
	Dir         string      // $PWD, where relative paths and patterns begin
	PID         abi.TaskID  // $$
	LastStarted abi.TaskID  // $!, or 0
	LastStatus  exit.Status // $?
}

// An Expander turns the words of one command into text.
type Expander struct {
	*Parameters
	Context    context.Context
	ReadDir    func(path string) ([]fs.DirEntry, error)
	Substitute func(*syntax.CmdSubst) ([]byte, error) // returns the commands' output

	names   int   // that patterns have looked at
	failure error // from a callback whose error package expand would drop
}

// maxNames bounds the files that the patterns of one command look at.
const maxNames = 100_000

// An Expanded is a simple command as it is run.
type Expanded struct {
	Env   []string // each NAME=VALUE
	Words []string
}

// String returns the command's words on one line, quoted where they need it.
func (e Expanded) String() string {
	words := slices.Clone(e.Words)
	for i, w := range words {
		if w == "" || strings.ContainsFunc(w, func(r rune) bool { return r == ' ' || !strconv.IsPrint(r) }) {
			words[i] = strconv.Quote(w)
		}
	}
	return strings.Join(words, " ")
}

// Command expands a simple command. If that leaves no words, it sets the variables.
func (e *Expander) Command(call *syntax.CallExpr) (line Expanded, err error) {
	if line.Words, err = e.arguments(call.Args); err != nil {
		return line, err
	}
	for _, assign := range call.Assigns {
		value, err := e.Literal(assign.Value)
		switch {
		case err != nil:
		case len(line.Words) == 0:
			err = e.Vars.Set(assign.Name.Value, value)
		default:
			line.Env = append(line.Env, assign.Name.Value+"="+value)
		}
		if err != nil {
			return line, err
		}
	}
	return line, nil
}

// arguments is Fields, except that export's NAME=VALUE stays one word, as an assignment does.
func (e *Expander) arguments(words []*syntax.Word) (fields []string, err error) {
	if len(words) == 0 || words[0].Lit() != "export" {
		return e.Fields(words)
	}
	fields = make([]string, len(words))
	for i := 0; i < len(words) && err == nil; i++ {
		fields[i], err = e.Literal(words[i])
	}
	return fields, err
}

// Fields expands words, splits the results, and replaces patterns with the files that they match.
func (e *Expander) Fields(words []*syntax.Word) (fields []string, err error) {
	quoted := make([]*syntax.Word, len(words))
	for i, word := range words {
		quoted[i] = quoteLiterals(word)
	}
	err = e.with(func(config *expand.Config) error {
		fields, err = expand.Fields(config, quoted...)
		return err
	})
	return fields, err
}

// Literal expands a word that is neither split nor a pattern. It may be nil.
func (e *Expander) Literal(word *syntax.Word) (string, error) {
	return e.one(expand.Literal, quoteLiterals(word))
}

// Matches reports whether all of text matches a pattern of a case.
func (e *Expander) Matches(word *syntax.Word, text string) (bool, error) {
	glob, err := e.one(expand.Pattern, quoteLiterals(word))
	if err != nil {
		return false, err
	}
	expression, err := pattern.Regexp(glob, pattern.EntireString)
	if err != nil { // what is no pattern, such as [, stands for itself
		return glob == text, nil
	}
	return regexp.MatchString(expression, text)
}

// Document returns the text of a here-document.
func (e *Expander) Document(r *syntax.Redirect) (string, error) {
	if r.Hdoc == nil {
		return "", nil
	}
	body := r.Hdoc
	if r.Op == syntax.DashHdoc {
		body = trimTabs(body)
	}
	if delimiter := r.Word.Lit(); delimiter == "" || strings.Contains(delimiter, `\`) { // it is quoted
		return body.Lit(), nil
	}
	return e.one(expand.Document, body)
}

// trimTabs returns a here-document without the tabs that begin its lines.
func trimTabs(body *syntax.Word) *syntax.Word {
	parts := slices.Clone(body.Parts)
	for i, part := range parts {
		if literal, ok := part.(*syntax.Lit); ok {
			lines := strings.Split(literal.Value, "\n")
			for n := min(i, 1); n < len(lines); n++ { // only the first part begins a line
				lines[n] = strings.TrimLeft(lines[n], "\t")
			}
			parts[i] = &syntax.Lit{Value: strings.Join(lines, "\n")}
		}
	}
	return &syntax.Word{Parts: parts}
}

// quoteLiterals returns word with single quotes around each escaped character and each
// opening brace. Package expand would keep the backslash in an assignment, and would
// expand {a,b}, which POSIX leaves alone.
func quoteLiterals(word *syntax.Word) *syntax.Word {
	if word == nil {
		return nil
	}
	var parts []syntax.WordPart
	for _, part := range word.Parts {
		literal, ok := part.(*syntax.Lit)
		if !ok {
			parts = append(parts, part)
			continue
		}
		rest := literal.Value
		for i := strings.IndexAny(rest, `\{`); i >= 0; i = strings.IndexAny(rest, `\{`) {
			parts = append(parts, &syntax.Lit{Value: rest[:i]})
			rest = strings.TrimPrefix(rest[i:], `\`)
			_, size := utf8.DecodeRuneInString(rest)
			parts, rest = append(parts, &syntax.SglQuoted{Value: rest[:size]}), rest[size:]
		}
		parts = append(parts, &syntax.Lit{Value: rest})
	}
	return &syntax.Word{Parts: parts}
}

func (e *Expander) one(how func(*expand.Config, *syntax.Word) (string, error), word *syntax.Word) (text string, err error) {
	err = e.with(func(config *expand.Config) error {
		text, err = how(config, word)
		return err
	})
	return text, err
}

// with makes a call to package expand. That panics at some patterns, such as one that is
// not UTF-8, and the machine must not end with it.
func (e *Expander) with(call func(*expand.Config) error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("cannot expand a word: %v", cause)
		}
	}()
	err = call(&expand.Config{Env: environ{e}, ReadDir2: e.readDir, CmdSubst: e.substitute})
	return cmp.Or(e.failure, err)
}

func (e *Expander) readDir(path string) ([]fs.DirEntry, error) {
	if e.names > maxNames {
		e.failure = fmt.Errorf("the patterns range over more than %d files", maxNames)
	}
	if e.failure = cmp.Or(e.failure, e.Context.Err()); e.failure != nil {
		return nil, e.failure
	}
	entries, err := e.ReadDir(path)
	e.names += len(entries)
	return entries, err
}

func (e *Expander) substitute(w io.Writer, commands *syntax.CmdSubst) error {
	output, err := e.Substitute(commands)
	if err == nil {
		_, err = w.Write(output)
	}
	return err
}

// An environ shows the parameters to package expand.
type environ struct{ *Expander }

func (e environ) Get(name string) expand.Variable {
	if name == "@" || name == "*" {
		return expand.Variable{Set: true, Kind: expand.Indexed, List: append([]string{}, e.Args[1:]...)}
	}
	if value, set := e.lookup(name); set {
		return expand.Variable{Set: true, Kind: expand.String, Str: value}
	}
	return expand.Variable{}
}

func (e environ) lookup(name string) (string, bool) {
	switch name {
	case "?":
		return strconv.Itoa(int(e.LastStatus)), true
	case "$":
		return strconv.Itoa(int(e.PID)), true
	case "#":
		return strconv.Itoa(len(e.Args) - 1), true
	case "PWD":
		return e.Dir, true
	case "!":
		if e.LastStarted == 0 {
			e.failure = errors.New("$! is not set: nothing has been started with & or spin")
		}
		return strconv.Itoa(int(e.LastStarted)), true
	}
	if n, err := strconv.Atoi(name); err == nil && 0 <= n && n < len(e.Args) {
		return e.Args[n], true
	}
	return e.Vars.Get(name)
}

func (e environ) Set(name string, v expand.Variable) error { return e.Vars.Set(name, v.String()) }

// Each is only for Bash's ${!prefix*}, which Parse refuses.
func (environ) Each(func(string, expand.Variable) bool) {}
