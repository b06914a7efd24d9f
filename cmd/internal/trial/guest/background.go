//go:build linux

package guest

import (
	"bufio"
	"errors"
	"fmt"
	"os"

	"github.com/lagom-os/lagom/cmd/internal/trial"
	"github.com/lagom-os/lagom/sched"
)

const begun, lapped = "begun", "lapped"

// Begun is for a trial that goes on until it is killed.
func Begun() { fmt.Println(begun) }

// Lapped follows it, once the trial has done all that it does.
func Lapped() { fmt.Println(lapped) }

// Background starts a guest program for such a trial, and returns once it has Begun.
// It is an error for that to end before stop, or not to have Lapped.
func Background(path string, name trial.Name) (stop func() error, err error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	child, err := os.StartProcess(path, []string{path, string(name)}, &os.ProcAttr{Files: []*os.File{os.Stdin, w, os.Stderr}})
	if err := errors.Join(err, w.Close()); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	lines := bufio.NewScanner(r)
	says := func(word string) bool {
		for lines.Scan() {
			if lines.Text() == word {
				return true
			}
		}
		return false
	}
	stop = func() error {
		defer r.Close()
		_ = child.Kill() // if it has ended, Wait tells
		state, err := child.Wait()
		switch {
		case err != nil:
		case state.Exited():
			err = fmt.Errorf("%s ended by itself: %v", name, state)
		case !says(lapped):
			err = fmt.Errorf("%s never got to the end of its work", name)
		}
		return err
	}
	if !says(begun) {
		return nil, errors.Join(fmt.Errorf("%s did not begin", name), stop())
	}
	return stop, nil
}

// BackgroundAt is Background, with all the program's threads at a nice value.
func BackgroundAt(nice sched.Nice, path string, name trial.Name) (stop func() error, err error) {
	// A child takes after the thread that starts it.
	var startErr error
	starter, err := sched.Go(func() { stop, startErr = Background(path, name) }, nice)
	if err != nil {
		return nil, err
	}
	starter.Wait()
	return stop, startErr
}
