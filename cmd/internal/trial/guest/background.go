//go:build linux

package guest

import (
	"bufio"
	"errors"
	"fmt"
	"os"

	"github.com/lagom-os/lagom/cmd/internal/trial"
)

const begun = "begun"

// Begun is for a trial that goes on until it is killed.
func Begun() { fmt.Println(begun) }

// Background starts a guest program for such a trial, and returns once it has Begun.
// It is an error for that to end before stop.
func Background(path string, name trial.Name) (stop func() error, err error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	child, err := os.StartProcess(path, []string{path, string(name)}, &os.ProcAttr{Files: []*os.File{os.Stdin, w, os.Stderr}})
	if err := errors.Join(err, w.Close()); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	stop = func() error {
		defer r.Close()
		_ = child.Kill() // if it has ended, Wait tells
		state, err := child.Wait()
		if err == nil && state.Exited() {
			err = fmt.Errorf("%s ended by itself: %v", name, state)
		}
		return err
	}
	for lines := bufio.NewScanner(r); lines.Scan(); {
		if lines.Text() == begun {
			return stop, nil
		}
	}
	return nil, errors.Join(fmt.Errorf("%s did not begin", name), stop())
}
