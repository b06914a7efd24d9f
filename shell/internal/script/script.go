// Package script parses the part of the POSIX shell language that Lagom's
// shell has: quotes, comments, ";", newlines, "&", "&&", "||", "$!", "$?" and
// NAME=VALUE before a command. It refuses the rest, so that nothing runs with a
// meaning other than the usual one.
package script

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/lagom-os/lagom/internal/typed"
)

// A Statement is a chain of commands joined by && and ||.
type Statement []Command

// A Command is a name and its arguments.
type Command struct {
	When       Condition
	Background bool
	env, words []word
}

// A Condition says how a command depends on the status of its chain so far.
type Condition uint8

// The conditions.
const (
	Always       Condition = iota
	AfterSuccess           // &&
	AfterFailure           // ||
)

type word []piece

// A piece is plain text, or the name of a parameter.
type piece struct {
	text      string
	parameter bool
}

// Parameters are the values of $!, which is empty until it is set, and of $?.
type Parameters struct{ LastStarted, LastStatus string }

// An Expanded is a command as it is run.
type Expanded struct {
	Env   []string // each NAME=VALUE
	Words []string
}

// Expand puts the parameters' values into the command.
func (c Command) Expand(p Parameters) (Expanded, error) {
	values := map[string]string{"!": p.LastStarted, "?": p.LastStatus}
	all := make([]string, len(c.env)+len(c.words))
	for i, w := range slices.Concat(c.env, c.words) {
		for _, piece := range w {
			if !piece.parameter {
				all[i] += piece.text
				continue
			}
			if values[piece.text] == "" {
				return Expanded{}, errors.New("$! is not set: nothing has been started with & or spin")
			}
			all[i] += values[piece.text]
		}
	}
	return Expanded{all[:len(c.env)], all[len(c.env):]}, nil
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

var errLastBackslash = errors.New("nothing follows the last backslash")

// IsUnfinished reports whether Parse's error is one that another line may mend.
func IsUnfinished(err error) bool {
	mistake, _ := errors.AsType[syntax.ParseError](err)
	return mistake.Incomplete || err == errLastBackslash
}

// Parse returns all the statements of source, or none.
func Parse(source string) ([]Statement, error) {
	source, err := typed.Commands(source)
	if err != nil {
		return nil, err
	}
	file, err := syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(source), "")
	if err != nil {
		return nil, fmt.Errorf("syntax error at %w", err)
	}
	statements := make([]Statement, len(file.Stmts))
	for i, stmt := range file.Stmts {
		if statements[i], err = chain(stmt, Always); err != nil {
			return nil, err
		}
	}
	return statements, nil
}

func unsupported(what string) error { return fmt.Errorf("%s are not supported", what) }

// chain flattens stmt, whose first command runs under the condition when.
func chain(stmt *syntax.Stmt, when Condition) (Statement, error) {
	switch {
	case stmt.Negated:
		return nil, unsupported("negations (!)")
	case len(stmt.Redirs) > 0:
		return nil, unsupported("redirections (<, >)")
	}
	switch cmd := stmt.Cmd.(type) {
	case *syntax.CallExpr:
		c, err := command(cmd)
		c.When, c.Background = when, stmt.Background
		return Statement{c}, err
	case *syntax.BinaryCmd:
		next := AfterSuccess
		if cmd.Op == syntax.OrStmt {
			next = AfterFailure
		} else if cmd.Op != syntax.AndStmt {
			return nil, unsupported("pipes (|)")
		}
		if stmt.Background {
			return nil, unsupported("chains of commands (&&, ||) in the background")
		}
		left, err := chain(cmd.X, when)
		if err != nil {
			return nil, err
		}
		right, err := chain(cmd.Y, next)
		return append(left, right...), err
	}
	return nil, unsupported("loops, conditionals, functions and groups of commands")
}

func command(call *syntax.CallExpr) (c Command, err error) {
	if len(call.Args) == 0 {
		return c, unsupported("variables, other than NAME=VALUE before a program,")
	}
	c.env, c.words = make([]word, len(call.Assigns)), make([]word, len(call.Args))
	for i, assign := range call.Assigns {
		c.env[i].addText(assign.Name.Value + "=")
		if assign.Value != nil {
			if err := c.env[i].addParts(assign.Value.Parts, inValue); err != nil {
				return c, err
			}
		}
	}
	for i, arg := range call.Args {
		if err := c.words[i].addParts(arg.Parts, inArgument); err != nil {
			return c, err
		}
	}
	return c, nil
}

// A place is where text stands, which decides what is special in it.
type place uint8

const (
	inArgument place = iota
	inValue          // of NAME=VALUE
	inQuotes
)

func (w *word) addText(text string) { *w = append(*w, piece{text: text}) }

func (w *word) addParts(parts []syntax.WordPart, where place) error {
	for _, part := range parts {
		var err error
		switch part := part.(type) {
		case *syntax.Lit:
			err = w.addLiteral(part.Value, where)
		case *syntax.SglQuoted:
			w.addText(part.Value)
		case *syntax.DblQuoted:
			err = w.addParts(part.Parts, inQuotes)
		default:
			p, ok := part.(*syntax.ParamExp)
			if !ok || !p.Short || p.Param.Value != "!" && p.Param.Value != "?" {
				return unsupported("expansions other than $! and $?")
			}
			*w = append(*w, piece{p.Param.Value, true})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addLiteral adds source without the backslashes that escape a character,
// which inside double quotes only a few do.
func (w *word) addLiteral(source string, where place) error {
	var text []byte
	for i := 0; i < len(source); i++ {
		c := source[i]
		switch {
		case c == '\\' && i+1 < len(source) && (where != inQuotes || strings.IndexByte("$`\"\\", source[i+1]) >= 0):
			i++
		case c == '\\' && i+1 == len(source):
			return errLastBackslash
		case where == inArgument && (c == '*' || c == '?'):
			return unsupported("patterns (*, ?)")
		}
		text = append(text, source[i])
	}
	w.addText(string(text))
	return nil
}
