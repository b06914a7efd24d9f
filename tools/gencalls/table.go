package main

import (
	"errors"
	"fmt"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strings"
)

// A section is the calls under one comment in the kernel's table.
type section struct {
	heading  string
	handlers []*handler
}

// A handler serves one call, or several.
type handler struct {
	name  string   // as the table spells it
	calls []string // by Linux's names, in the table's order
	doc   string
}

// A source is the kernel's package, as it is built for amd64, which has every call.
type source struct {
	positions *token.FileSet
	docs      map[string]string   // of functions, by name
	values    map[string]ast.Expr // of constants and variables
	comments  []*ast.CommentGroup
}

func parseSource(dir string) (*source, error) {
	context := build.Default
	context.GOOS, context.GOARCH = "linux", "amd64"
	pkg, err := context.ImportDir(dir, 0)
	if err != nil {
		return nil, err
	}
	s := &source{positions: token.NewFileSet(), docs: map[string]string{}, values: map[string]ast.Expr{}}
	for _, name := range pkg.GoFiles {
		file, err := parser.ParseFile(s.positions, filepath.Join(dir, name), nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		s.comments = append(s.comments, file.Comments...)
		ast.Inspect(file, s.note)
	}
	return s, nil
}

// note records a declaration, and reports whether to look inside node.
func (s *source) note(node ast.Node) bool {
	switch node := node.(type) {
	case *ast.FuncDecl:
		if node.Recv == nil {
			s.docs[node.Name.Name] = node.Doc.Text()
		}
		return false
	case *ast.ValueSpec:
		for i, value := range node.Values {
			s.values[node.Names[i].Name] = value
		}
	}
	return true
}

// readTable returns the tables of calls, of the package in dir.
func readTable(dir string) ([]section, error) {
	s, err := parseSource(dir)
	if err != nil {
		return nil, err
	}
	var all []section
	for _, name := range []string{"requestCalls", "calls", "olderCalls"} {
		if s.values[name] == nil && name != "calls" {
			continue
		}
		sections, err := s.table(name)
		if err != nil {
			return nil, err
		}
		all = append(all, sections...)
	}
	return all, nil
}

func (s *source) table(name string) ([]section, error) {
	table, ok := s.values[name].(*ast.CompositeLit)
	if !ok {
		return nil, errors.New("there is no table called " + name)
	}
	var sections []section
	previous := table.Lbrace
	for _, element := range table.Elts {
		if heading, found := s.headingBetween(previous, element.Pos()); found {
			sections = append(sections, section{heading: heading})
		}
		previous = element.End()
		call, name, ok := s.entry(element)
		switch where := s.positions.Position(element.Pos()); {
		case !ok:
			return nil, fmt.Errorf("%v: the entry's key is not one of unix's SYS_ constants", where)
		case len(sections) == 0:
			return nil, fmt.Errorf("%v: %s has no comment above it to serve as a heading", where, call)
		}
		sections[len(sections)-1].add(call, name, s.docs[name])
	}
	return sections, nil
}

// headingBetween finds a comment that begins on a later line than from.
func (s *source) headingBetween(from, to token.Pos) (string, bool) {
	for _, c := range s.comments {
		if from < c.Pos() && c.Pos() < to && s.positions.Position(c.Pos()).Line > s.positions.Position(from).Line {
			return strings.TrimSuffix(oneLine(c.Text()), "."), true
		}
	}
	return "", false
}

// entry returns the call and the handler that an element of the table names.
func (s *source) entry(element ast.Expr) (call, handler string, ok bool) {
	pair, ok := element.(*ast.KeyValueExpr)
	if !ok {
		return "", "", false
	}
	key := types.ExprString(pair.Key)
	call, ok = strings.CutPrefix(key, "unix.SYS_")
	return strings.ToLower(call), types.ExprString(pair.Value), ok
}

func (s *section) add(call, name, doc string) {
	i := slices.IndexFunc(s.handlers, func(h *handler) bool { return h.name == name })
	if i < 0 {
		i, s.handlers = len(s.handlers), append(s.handlers, &handler{name: name, doc: doc})
	}
	s.handlers[i].calls = append(s.handlers[i].calls, call)
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
