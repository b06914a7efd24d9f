// Package fault is the catalogue of planted faults: bugs that are put into
// Lagom on purpose, to prove that some test can fail. It runs on the host.
//
// A fault is a named replacement of text in the source, so the code under test
// has no branch for it. Each entry also says what must catch it:
//
//	{"backlog-sets-no-timer",
//		replace("rq/decide.go", "d.Timer = q.now\n", "\n"),
//		host("rq", "TestWakeUpJoinsThoseLeftFromTheLastBatch")},
//
// The kind of that catcher decides who plants the fault:
//
//	Test      tools/mutants
//	Explorer  the tests of rq/internal/explore
//	Soak      the long boot tests
//	SelfTest  the boot tests, and anyone who gives its name to lagom run -tags
//
// The entries are in the other files, by subject. A host test fails as soon as
// one no longer fits the source.
package fault

import (
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var catalogue = slices.Concat(inScheduler, inKernel, inShell)

// A Fault is one bug, and what must catch it.
type Fault struct {
	Name    string
	Patch   Patch
	Catcher Catcher
}

// A Patch is the edits that make up a fault. Most have one.
type Patch []Edit

// An Edit replaces a piece of text, which its file must hold exactly once.
type Edit struct {
	File         string // from the root of the module, with slashes
	Right, Wrong string
}

func replace(file, right, wrong string) Patch { return Patch{{file, right, wrong}} }

// CaughtBy yields each fault that has a catcher of type C, with that catcher.
func CaughtBy[C Catcher]() iter.Seq2[Fault, C] {
	return func(yield func(Fault, C) bool) {
		for _, f := range catalogue {
			if c, ok := f.Catcher.(C); ok && !yield(f, c) {
				return
			}
		}
	}
}

// controlPrefix begins the name of each fault that a build tag can plant.
const controlPrefix = "control_"

// Controls returns the faults that a list of build tags asks for.
func Controls(tags []string) ([]Fault, error) {
	var controls []Fault
	var known []string
	for f := range CaughtBy[SelfTest]() {
		known = append(known, f.Name)
		if slices.Contains(tags, f.Name) {
			controls = append(controls, f)
		}
	}
	for _, tag := range tags {
		if strings.HasPrefix(tag, controlPrefix) && !slices.Contains(known, tag) {
			return nil, fmt.Errorf("the tag %s names no planted fault; the controls are %s", tag, strings.Join(known, ", "))
		}
	}
	return controls, nil
}

// Plant returns the new text of each file that the faults change, by its path
// in the module at root. It writes nothing: the caller builds with an overlay.
func Plant(root string, faults ...Fault) (map[string]string, error) {
	files := map[string]string{}
	for _, f := range faults {
		for _, e := range f.Patch {
			text, edited := files[e.File]
			if !edited {
				content, err := os.ReadFile(filepath.Join(root, e.File))
				if err != nil {
					return nil, fmt.Errorf("cannot plant %s: %w", f.Name, err)
				}
				text = string(content)
			}
			if n := strings.Count(text, e.Right); n != 1 {
				return nil, fmt.Errorf("cannot plant %s: %s holds %q %d times, want once", f.Name, e.File, e.Right, n)
			}
			files[e.File] = strings.Replace(text, e.Right, e.Wrong, 1)
		}
	}
	return files, nil
}

// PlantInCopy writes f into a copy of the module, for a test that runs builds
// of its own, which an overlay would not reach.
func PlantInCopy(root string, f Fault) (undo func() error, err error) {
	planted, err := Plant(root, f)
	if err != nil {
		return nil, err
	}
	originals := map[string]string{}
	for file := range planted {
		content, err := os.ReadFile(filepath.Join(root, file))
		if err != nil {
			return nil, err
		}
		originals[file] = string(content)
	}
	return func() error { return write(root, originals) }, write(root, planted)
}

func write(root string, files map[string]string) error {
	for file, text := range files {
		if err := os.WriteFile(filepath.Join(root, file), []byte(text), 0o666); err != nil {
			return err
		}
	}
	return nil
}
