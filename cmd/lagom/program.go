package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"go/build"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lagom-os/lagom/image"
	gomodule "golang.org/x/mod/module"
)

// binDir holds the programs in the guest. The shell looks for them there.
const binDir = "/bin/"

// A program is one of the user's: a package to build, or an ELF file.
type program struct {
	name   string // its base name
	origin string // an absolute path or an import path

	packages []string // for go build; nil for an ELF file

	elf  []byte
	arch image.Arch // the ELF file's
}

func (p program) path() string { return binDir + p.name }

func (p program) isPackage() bool { return p.packages != nil }

// findProgram splits a command line into a program and its arguments.
func findProgram(words []string) (p program, args []string, err error) {
	n := slices.IndexFunc(words, func(word string) bool { return !strings.HasSuffix(word, ".go") })
	if n < 0 {
		n = len(words)
	}
	word := words[0]
	switch info, statErr := os.Stat(word); {
	case word == "":
		return p, nil, usagef("the program's name is empty")
	case statErr == nil && info.IsDir():
		p = packageIn(word)
	case statErr == nil && n > 0:
		return packageOf(words[:n]), words[n:], nil
	case statErr == nil:
		p, err = readProgram(word, info)
	case strings.Contains(word, "..."):
		err = fmt.Errorf("cannot run %s: name one package, without a pattern", word)
	case isImportPath(word):
		p = packageNamed(word)
	default:
		err = fmt.Errorf("cannot run %s: %w", word, errors.Unwrap(statErr))
	}
	return p, words[1:], err
}

// isImportPath reports whether a word that names no file may name a package,
// with or without @VERSION.
func isImportPath(word string) bool {
	importPath, _, _ := strings.Cut(word, "@")
	return !build.IsLocalImport(importPath) && !strings.HasSuffix(word, ".go") && gomodule.CheckImportPath(importPath) == nil
}

// packageNamed returns the program of a word that isImportPath.
func packageNamed(word string) program {
	importPath, _, _ := strings.Cut(word, "@")
	unversioned, _, _ := gomodule.SplitPathVersion(importPath)
	return program{name: path.Base(cmp.Or(unversioned, importPath)), origin: word, packages: []string{word}}
}

// packageOf returns the program that some Go files make.
func packageOf(files []string) program {
	p := program{name: strings.TrimSuffix(filepath.Base(files[0]), ".go"), origin: absolute(files[0])}
	for _, file := range files {
		p.packages = append(p.packages, unambiguous(file))
	}
	return p
}

func packageIn(dir string) program {
	dir = unambiguous(dir)
	if !filepath.IsAbs(dir) && !build.IsLocalImport(dir) {
		dir = "./" + dir // or the go command takes it for an import path
	}
	return program{name: filepath.Base(absolute(dir)), origin: absolute(dir), packages: []string{dir}}
}

// readProgram reads an ELF file.
func readProgram(file string, info fs.FileInfo) (program, error) {
	if !info.Mode().IsRegular() {
		return program{}, fmt.Errorf("cannot run %s: it is not a regular file", file)
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return program{}, err
	}
	arch, err := image.ExecutableArch(data)
	if err != nil {
		return program{}, fmt.Errorf("cannot run %s: %w", file, err)
	}
	return program{name: filepath.Base(file), origin: absolute(file), elf: data, arch: arch}, nil
}

// executable returns p's file for a machine.
func (p program) executable(ctx context.Context, arch image.Arch, tags, goFlags []string) ([]byte, error) {
	if p.isPackage() {
		if len(tags) > 0 {
			goFlags = append([]string{"-tags=" + strings.Join(tags, ",")}, goFlags...)
		}
		return image.BuildProgram(ctx, arch, goFlags, p.packages...)
	}
	if err := image.CheckExecutable(p.elf, arch); err != nil {
		return nil, fmt.Errorf("cannot run %s: %w", p.origin, err)
	}
	return p.elf, nil
}
