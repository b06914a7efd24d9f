package image

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// BuildProgram builds a user's main package, or the Go files of one, as go run
// would: from the working directory and with the user's settings, except for
// those of Target. The flags are go build's. A package may have an @VERSION.
func BuildProgram(ctx context.Context, arch Arch, flags []string, packages ...string) ([]byte, error) {
	c, err := userCache()
	if err != nil {
		return nil, err
	}
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(packages[0]); err == nil && info.IsDir() && filepath.IsAbs(packages[0]) {
		dir = packages[0] // whose module need not be the working directory's, which go test chooses
	}
	b := goBuild{dir: dir, arch: arch, flags: append([]string{"-buildvcs=false"}, flags...), packages: packages}
	file, err := b.run(ctx, c)
	if err != nil {
		if users := b.cgoUsers(ctx); len(users) > 0 {
			return nil, fmt.Errorf("%w\nLagom cannot run cgo, which is used by %s; use pure Go there, behind //go:build !cgo if need be",
				err, strings.Join(users, ", "))
		}
		return nil, err
	}
	if err := CheckExecutable(file, arch); err != nil {
		return nil, fmt.Errorf("%v, as built with your flags and GOFLAGS: %w", b, err)
	}
	return file, nil
}

// KeepProgram returns the path of a copy of an executable, for a debugger to read.
// Later builds do not change that file.
func KeepProgram(file []byte) (path string, err error) {
	c, err := userCache()
	if err != nil {
		return "", err
	}
	return c.publish(digest(file)+".elf", file)
}

// cgoUsers lists the packages in b that have cgo files, other than the standard
// library's, which all do without. With cgo off the go command hides such
// files, and reports only what is missing as a result.
func (b goBuild) cgoUsers(ctx context.Context) []string {
	b.env = []string{"CGO_ENABLED=1"}
	list, _ := b.command(ctx, "list", "-e", "-deps", "-f", "{{if and .CgoFiles (not .Standard)}}{{.ImportPath}}{{end}}").Output()
	return strings.Fields(string(list))
}
