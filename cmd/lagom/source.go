package main

import (
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/mod/modfile"

	embedded "github.com/lagom-os/lagom"
	"github.com/lagom-os/lagom/image"
)

const (
	module         = "github.com/lagom-os/lagom"
	sourceVariable = "LAGOM_SOURCE"
)

// findSource returns the source tree to build the kernel from. Unless the user
// names one it is the copy in this program, since the two must agree on the image.
func findSource() (image.Source, error) {
	if dir := os.Getenv(sourceVariable); dir != "" {
		if !isCheckout(absolute(dir)) {
			return image.Source{}, fmt.Errorf("%s is %s, which has no go.mod for %s", sourceVariable, dir, module)
		}
		return image.Source{Dir: absolute(dir), Log: os.Stderr}, nil
	}
	snapshot, err := image.ReadSnapshot(embedded.Source)
	if err != nil {
		return image.Source{}, err
	}
	dir, err := snapshot.Unpack()
	return image.Source{Dir: dir, Modules: bundledModules(), Log: os.Stderr}, err
}

// isCheckout reports whether dir is the root of Lagom's module.
func isCheckout(dir string) bool {
	text, err := os.ReadFile(filepath.Join(dir, "go.mod"))
	return err == nil && modfile.ModulePath(text) == module
}

// enclosingCheckout returns the checkout that the working directory is in, or "".
// It looks past other modules, since a checkout holds some.
func enclosingCheckout() string {
	dir, err := os.Getwd()
	if err != nil {
		return ""
	}
	for !isCheckout(dir) {
		parent := filepath.Dir(dir)
		if parent == dir {
			return ""
		}
		dir = parent
	}
	return dir
}

// warnIfStale tells someone who works in a checkout that its kernel is not the
// one that findSource returns.
//
// Building the checkout instead would be wrong if the image's format has changed
// there, since this program packs the image. Refusing would stop someone who only
// runs the examples of a newer clone.
func warnIfStale() {
	checkout := enclosingCheckout()
	if checkout == "" || os.Getenv(sourceVariable) != "" {
		return
	}
	snapshot, err := image.ReadSnapshot(embedded.Source)
	if err != nil {
		return // findSource reports it
	}
	if name := snapshot.Edited(os.DirFS(checkout)); name != "" {
		fmt.Fprintf(os.Stderr, "lagom: warning: using the kernel that lagom was built with, not this checkout's, whose %s differs\n"+
			"lagom: to use the checkout's, build lagom again or set %s=%s\n", name, sourceVariable, quote(checkout))
	}
}

// bundledModules returns the directory of modules that a release archive has
// beside this program, or "".
func bundledModules() string {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	dir := filepath.Join(filepath.Dir(self), "lagom-modules")
	if _, missing := os.Stat(dir); err != nil || missing != nil {
		return ""
	}
	return dir
}
