package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/lagom-os/lagom/boot/image"
	"golang.org/x/mod/modfile"
)

const (
	module         = "github.com/lagom-os/lagom"
	sourceVariable = "LAGOM_SOURCE"
)

// findSource returns the source tree to build the kernel from. The tree that
// this program came from is preferred, because the two must agree on the image.
func findSource() (image.Source, error) {
	executable, _ := os.Executable()
	executable, _ = filepath.EvalSymlinks(executable)
	_, thisFile, _, _ := runtime.Caller(0)
	workingDir, _ := os.Getwd()
	return chooseSource(os.Getenv(sourceVariable), executable, thisFile, workingDir)
}

// chooseSource returns override, or else the first tree that holds one of the paths.
func chooseSource(override string, paths ...string) (image.Source, error) {
	if override != "" {
		if !isSource(override) {
			return image.Source{}, fmt.Errorf("%s is %s, which has no go.mod for %s", sourceVariable, override, module)
		}
		return image.Source{Dir: override}, nil
	}
	for _, dir := range paths {
		for below := ""; filepath.IsAbs(dir) && dir != below; below, dir = dir, filepath.Dir(dir) {
			if isSource(dir) {
				return image.Source{Dir: dir}, nil
			}
		}
	}
	return image.Source{}, fmt.Errorf("cannot find Lagom's source code: run lagom inside a checkout, or set %s to one", sourceVariable)
}

func isSource(dir string) bool {
	text, err := os.ReadFile(filepath.Join(dir, "go.mod"))
	return err == nil && modfile.ModulePath(text) == module
}
