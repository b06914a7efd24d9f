package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/lagom-os/lagom/internal/abi"
)

// programDir holds the programs that start by name.
const programDir = "/bin"

// programs returns the names in programDir.
func (sh *shell) programs() []string {
	entries, _ := fs.ReadDir(sh.kernel.Files(), sh.locate(programDir)) // without it there are none
	var names []string
	for _, entry := range entries {
		if !entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names
}

// isProgram reports whether a command's first word is a path or a program's
// name. The shell's own commands come first.
func (sh *shell) isProgram(word string) bool {
	if strings.Contains(word, "/") {
		return true
	}
	if slices.Contains(names(sh.commands), word) {
		return false
	}
	info, err := fs.Stat(sh.kernel.Files(), sh.locate(path.Join(programDir, word)))
	return err == nil && !info.IsDir()
}

func (sh *shell) runProgram(ctx context.Context, words []string, l launch) error {
	start := func() (*job, error) {
		j, err := sh.startJob(words, l)
		if err != nil {
			sh.report(words[0], explainStart(err))
			if err == syscall.ENOENT || err == syscall.ENOTDIR {
				return nil, notFound
			}
			return nil, cannotRun
		}
		if l.setting.aspects != 0 {
			err = sh.release(words[0], j, l.setting)
		}
		return j, err
	}
	if !l.background {
		return sh.foreground(ctx, start)
	}
	j, err := start()
	if err != nil {
		return err
	}
	sh.lastStarted = fmt.Sprint(j.pid)
	if sh.interactive {
		fmt.Fprintf(sh.stderr, "[%d] %d\n", j.number, j.pid)
	}
	return nil
}

func (sh *shell) startJob(words []string, l launch) (j *job, err error) {
	file := words[0]
	if !strings.Contains(file, "/") {
		file = path.Join(programDir, file)
	}
	var own pipe
	stdin := shellInput
	if sh.interactive {
		if own, err = sh.kernel.Pipe(); err != nil {
			return nil, err
		}
		stdin = own.ReadEnd()
	} else if l.background {
		stdin = noInput
	}
	j, err = sh.jobs.start(&abi.Command{
		Dir: sh.kernel.Dir(), Path: sh.absolute(file), Args: words,
		Env:      override(sh.kernel.Environ(), l.line.Env),
		Affinity: abi.AnyCPU, // the shell's own is one CPU
	}, stdin, l.setting.aspects != 0)
	if err == nil {
		j.command, j.stdin = l.line.String(), own
	} else if own != nil {
		own.Close()
	}
	return j, err
}

// override returns env with settings in place of any of the same names.
func override(env, settings []string) []string {
	for _, setting := range settings {
		name := setting[:strings.IndexByte(setting, '=')+1]
		env = append(slices.DeleteFunc(env, func(old string) bool { return strings.HasPrefix(old, name) }), setting)
	}
	return env
}

func explainStart(err error) error {
	switch err {
	case syscall.ENOENT, syscall.ENOTDIR:
		return errNoFile
	case syscall.EACCES:
		return errors.New("it is a directory, or a file that is not executable")
	case syscall.ENOEXEC:
		return errors.New("it is not a static executable for this machine")
	case syscall.EAGAIN, syscall.ENOMEM:
		return errNoRoom
	case syscall.EMFILE:
		return errors.New("there are too many jobs")
	}
	return err
}

// announce tells of a job's end or stop, once. A script hears only of signals.
func (sh *shell) announce(j *job) {
	if j.told != j.state && (sh.interactive || j.state.signal != 0) {
		fmt.Fprintln(sh.stderr, j)
	}
	sh.jobs.markTold(j)
}

func (sh *shell) announceChanges() {
	sh.jobs.update()
	for _, j := range sh.jobs.all() {
		sh.announce(j)
	}
}

func jobChoices(sh *shell, _ []string) []string { return sh.jobs.names() }
