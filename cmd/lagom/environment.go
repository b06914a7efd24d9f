package main

import (
	"slices"
	"strings"

	"github.com/lagom-os/lagom/internal/abi"
)

// environment returns the first program's, if it starts in dir: the defaults, then
// more, then the settings of -env. Of two with one name, the later stays.
func (f *guestFlags) environment(dir string, more ...string) []string {
	var env []string
	for _, setting := range slices.Concat(f.defaultEnvironment(dir), more, f.env) {
		name, _, _ := strings.Cut(setting, "=")
		env = append(slices.DeleteFunc(env, func(old string) bool { return strings.HasPrefix(old, name+"=") }), setting)
	}
	return env
}

// defaultEnvironment points HOME and TMPDIR at directories that can be written.
func (f *guestFlags) defaultEnvironment(dir string) []string {
	firstWritable := func(places ...string) string {
		i := slices.IndexFunc(places, func(place string) bool { return f.canWrite(place, dir) })
		return places[max(i, 0)]
	}
	env := []string{
		"PATH=" + strings.TrimSuffix(binDir, "/"),
		"HOME=" + firstWritable(abi.HomeDir, abi.SpareTempDir, abi.TempDir, abi.SharedMemoryDir),
		"USER=root",
		"PWD=" + dir,
	}
	if temp := firstWritable(abi.TempDir, abi.SpareTempDir, abi.SharedMemoryDir); temp != abi.TempDir {
		env = append(env, "TMPDIR="+temp)
	}
	return env
}

// canWrite reports whether a program that starts in dir can write to one of the
// directories that the kernel keeps in memory. A share may be there instead.
func (f *guestFlags) canWrite(place, dir string) bool {
	if s, shared := f.mounts.holder(place); shared {
		return s.Path == place && !s.ReadOnly
	}
	return place != f.mounts.resolve(dir)
}

// lookUp returns the value of a variable in env, or "".
func lookUp(env []string, name string) string {
	for _, setting := range env {
		if value, found := strings.CutPrefix(setting, name+"="); found {
			return value
		}
	}
	return ""
}
