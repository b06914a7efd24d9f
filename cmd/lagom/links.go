package main

import (
	"os"
	"path/filepath"
	"strings"
)

// The host takes "lnk/.." to the parent of where lnk leads, and not to the
// directory that holds lnk. Package filepath and the go command only look at the
// text, and would name another file. So every path of the user's goes through
// absolute before it is cleaned, joined or compared.

// absolute returns a clean, absolute name for what path means on the host. Unlike
// filepath.EvalSymlinks it keeps the name of each link that no ".." follows.
func absolute(path string) string { return follow(path, func(string) {}) }

// follow is absolute, and calls visit with each name that it passes on the way.
func follow(path string, visit func(string)) string {
	at := "/"
	for name := range strings.SplitSeq(anchored(path), "/") {
		if name != ".." {
			at = filepath.Join(at, name)
		} else if parent, isLink := parentThroughLink(at); isLink {
			at = parent
		} else {
			at = filepath.Dir(at)
		}
		visit(at)
	}
	return at
}

// parentThroughLink returns where ".." leads from dir, if that is a link to a directory.
func parentThroughLink(dir string) (parent string, isLink bool) {
	target, err := os.Readlink(dir)
	if err != nil {
		return "", false
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() { // which also rules out a loop of links
		return "", false
	}
	if !filepath.IsAbs(target) {
		target = filepath.Dir(dir) + "/" + target
	}
	return absolute(target + "/.."), true
}

// anchored puts the working directory before a relative path, and changes nothing else.
func anchored(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	dir, _ := os.Getwd() // losing it ends every command anyway
	return strings.TrimSuffix(dir, "/") + "/" + path
}

// unambiguous returns path, or its absolute name if cleaning it would change its meaning.
func unambiguous(path string) string {
	if name := absolute(path); name != filepath.Clean(anchored(path)) {
		return name
	}
	return path
}
