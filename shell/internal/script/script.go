// Package script parses the POSIX shell language, and expands its words. It refuses
// what Lagom's shell lacks, so that nothing runs with a meaning other than the usual one.
package script

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/lagom-os/lagom/internal/typed"
)

// A Script is a line, or a whole file, that is fit to run.
type Script struct {
	Source string // as it was given
	plain  string // as it was parsed
	file   *syntax.File
}

var errLastBackslash = errors.New("nothing follows the last backslash")

// Parse returns all of source, or nothing.
func Parse(source string) (*Script, error) {
	plain, err := typed.Commands(source)
	if err != nil {
		return nil, err
	}
	file, err := syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(plain), "")
	if err != nil {
		return nil, fmt.Errorf("syntax error at %w", err)
	}
	if backslashes := len(plain) - len(strings.TrimRight(plain, `\`)); backslashes%2 == 1 {
		return nil, errLastBackslash
	}
	for node := range syntax.Preorder(file) {
		if err := checkSupported(node); err != nil {
			return nil, err
		}
	}
	return &Script{source, plain, file}, nil
}

func checkSupported(node syntax.Node) error {
	isStandard := func(descriptor string) bool { return descriptor == "0" || descriptor == "1" || descriptor == "2" }
	switch node := node.(type) {
	case *syntax.FuncDecl:
		return errors.New("functions are not supported")
	case *syntax.Redirect:
		duplicates := node.Op == syntax.DplIn || node.Op == syntax.DplOut
		if node.N != nil && !isStandard(node.N.Value) || duplicates && !isStandard(node.Word.Lit()) {
			return errors.New("only the descriptors 0, 1 and 2 can be redirected or follow >&, and none can be closed")
		}
	}
	return nil
}

// A Gap is what source lacks that further lines may supply.
type Gap uint8

// The gaps.
const (
	NoGap        Gap = iota // the source is whole, or past mending
	OpenQuote               // which may well have been forgotten
	OpenDocument            // a here-document
	OpenCommand             // such as a loop, or a line that ends with |
)

// GapOf tells from Parse's error what is missing.
func GapOf(err error) Gap {
	mistake, _ := errors.AsType[syntax.ParseError](err)
	switch {
	case strings.HasPrefix(mistake.Text, "unclosed here-document"):
		return OpenDocument
	case mistake.Incomplete && strings.Contains(mistake.Text, "quote"):
		return OpenQuote
	case mistake.Incomplete, err == errLastBackslash:
		return OpenCommand
	}
	return NoGap
}

// MayEndDocument reports whether line could be the delimiter of the here-document that
// Parse's error says is open. Any other line leaves the error as it is.
func MayEndDocument(err error, line string) bool {
	line = strings.TrimLeft(line, "\t")
	return strings.Contains(err.Error(), "`"+line+"`") || strings.Contains(err.Error(), fmt.Sprintf("%q", line))
}

// Statements returns the script's top level.
func (s *Script) Statements() []*syntax.Stmt { return s.file.Stmts }

// Index numbers a node, so that a subshell that parses the same source can find it.
func (s *Script) Index(node syntax.Node) int { return slices.Index(s.nodes(), node) }

// Node returns the node that has an Index, or nil.
func (s *Script) Node(index int) syntax.Node {
	if nodes := s.nodes(); 0 <= index && index < len(nodes) {
		return nodes[index]
	}
	return nil
}

func (s *Script) nodes() []syntax.Node { return slices.Collect(syntax.Preorder(s.file)) }

// Text returns a node's source on one line.
func (s *Script) Text(node syntax.Node) string {
	return strings.Join(strings.Fields(s.plain[node.Pos().Offset():min(int(node.End().Offset()), len(s.plain))]), " ")
}

// Stages returns the commands of a pipeline. Any other statement is its own only stage.
func Stages(stmt *syntax.Stmt) []*syntax.Stmt {
	if cmd, ok := stmt.Cmd.(*syntax.BinaryCmd); ok && cmd.Op == syntax.Pipe {
		return append(Stages(cmd.X), Stages(cmd.Y)...)
	}
	return []*syntax.Stmt{stmt}
}

// HasSubstitution reports whether expanding a node's words would run a command.
func HasSubstitution(node syntax.Node) bool {
	for inner := range syntax.Preorder(node) {
		if _, ok := inner.(*syntax.CmdSubst); ok {
			return true
		}
	}
	return false
}
