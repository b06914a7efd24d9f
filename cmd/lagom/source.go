package main

import (
	"fmt"
	"os"
	"path/filepath"

	embedded "github.com/lagom-os/lagom"
	"github.com/lagom-os/lagom/image"
	"golang.org/x/mod/modfile"
)

const (
	module         = "github.com/lagom-os/lagom"
	sourceVariable = "LAGOM_SOURCE"
)

// findSource returns the source tree to build the kernel from. Unless the user
// names one it is the copy in this program, since the two must agree on the image.
func findSource() (image.Source, error) {
	if dir := os.Getenv(sourceVariable); dir != "" {
		text, err := os.ReadFile(filepath.Join(absolute(dir), "go.mod"))
		if err != nil || modfile.ModulePath(text) != module {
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
