// Package script parses the part of the POSIX shell language that Lagom's
// shell has: quotes, comments, ";", newlines, "&&", "||" and "$!". It refuses
// the rest, so that nothing runs with a meaning other than the usual one.
package script

import (
	"errors"
	"fmt"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A Statement is a chain of commands joined by && and ||.
type Statement []Command

// A Command is a name and its arguments.
type Command struct {
	When  Condition
	words []word
}

// A Condition says how a command depends on the status of its chain so far.
type Condition uint8

// The conditions.
const (
	Always       Condition = iota
	AfterSuccess           // &&
	AfterFailure           // ||
)

// A word is the pieces of unquoted text between its uses of $!.
type word []string

// Expand returns the command's words with last, which may be empty, for $!.
func (c Command) Expand(last string) ([]string, error) {
	words := make([]string, len(c.words))
	for i, w := range c.words {
		if len(w) > 1 && last == "" {
			return nil, errors.New("$! is not set: spin has started no task")
		}
		words[i] = strings.Join(w, last)
	}
	return words, nil
}

// Parse returns all the statements of source, or none.
func Parse(source string) ([]Statement, error) {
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
	case stmt.Background:
		return nil, unsupported("background jobs (&)")
	case stmt.Negated:
		return nil, unsupported("negations (!)")
	case len(stmt.Redirs) > 0:
		return nil, unsupported("redirections (<, >)")
	}
	switch cmd := stmt.Cmd.(type) {
	case *syntax.CallExpr:
		if len(cmd.Assigns) > 0 {
			return nil, unsupported("variables")
		}
		words := make([]word, len(cmd.Args))
		for i, arg := range cmd.Args {
			words[i] = word{""}
			if err := words[i].addParts(arg.Parts, false); err != nil {
				return nil, err
			}
		}
		return Statement{{when, words}}, nil
	case *syntax.BinaryCmd:
		next := AfterSuccess
		if cmd.Op == syntax.OrStmt {
			next = AfterFailure
		} else if cmd.Op != syntax.AndStmt {
			return nil, unsupported("pipes (|)")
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

func (w *word) addText(text string) { (*w)[len(*w)-1] += text }

func (w *word) addParts(parts []syntax.WordPart, quoted bool) error {
	for _, part := range parts {
		var err error
		switch part := part.(type) {
		case *syntax.Lit:
			err = w.addLiteral(part.Value, quoted)
		case *syntax.SglQuoted:
			w.addText(part.Value)
		case *syntax.DblQuoted:
			err = w.addParts(part.Parts, true)
		default:
			if p, ok := part.(*syntax.ParamExp); !ok || !p.Short || p.Param.Value != "!" {
				return unsupported("expansions other than $!")
			}
			*w = append(*w, "")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addLiteral adds source without the backslashes that escape a character,
// which inside double quotes only a few do.
func (w *word) addLiteral(source string, quoted bool) error {
	var text []byte
	for i := 0; i < len(source); i++ {
		switch c := source[i]; {
		case c == '\\' && i+1 < len(source) && (!quoted || strings.IndexByte("$`\"\\", source[i+1]) >= 0):
			i++
		case !quoted && (c == '*' || c == '?'):
			return unsupported("patterns (*, ?)")
		}
		text = append(text, source[i])
	}
	w.addText(string(text))
	return nil
}
