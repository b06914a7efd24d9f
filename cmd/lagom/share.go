package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// A shareFlag is the value of one -share.
type shareFlag struct {
	dir      string // as it was typed
	readOnly bool
}

const readOnlySuffix = ":ro"

func parseShare(text string) (shareFlag, error) {
	dir, readOnly := strings.CutSuffix(text, readOnlySuffix)
	if dir == "" {
		return shareFlag{}, errors.New("want DIR or DIR" + readOnlySuffix)
	}
	return shareFlag{dir, readOnly}, nil
}

// String returns what parseShare reads as s.
func (s shareFlag) String() string {
	switch {
	case s.readOnly:
		return s.dir + readOnlySuffix
	case strings.HasSuffix(s.dir, readOnlySuffix):
		return s.dir + "/"
	}
	return s.dir
}

// folder returns the path of s's folder without any links, or says why it cannot be shared.
func (s shareFlag) folder() (string, error) {
	info, err := os.Stat(s.dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("%w%s", errors.Unwrap(err), s.colonAdvice())
	case err != nil:
		return "", errors.Unwrap(err)
	case !info.IsDir():
		return "", errors.New("it is not a folder; share the one that holds it, or pack it with -add")
	}
	if err := unix.Access(s.dir, unix.R_OK|unix.X_OK); err != nil {
		return "", fmt.Errorf("the folder cannot be read: %w", err)
	}
	return filepath.EvalSymlinks(absolute(s.dir))
}

// colonAdvice explains what a colon may have been meant to do in a path that leads nowhere.
func (s shareFlag) colonAdvice() string {
	if _, err := os.Stat(s.String()); err == nil {
		return fmt.Sprintf("; for the folder whose name ends in %s, write %s/", readOnlySuffix, s)
	}
	if strings.Contains(s.dir, ":") {
		return fmt.Sprintf("; a folder keeps its path in the machine, and the only option is %s", readOnlySuffix)
	}
	return ""
}
