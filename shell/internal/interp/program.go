package interp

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
	"github.com/lagom-os/lagom/shell/internal/exit"
	"github.com/lagom-os/lagom/shell/internal/job"
	"github.com/lagom-os/lagom/shell/internal/sys"
)

// programDir holds the programs that start by name.
const programDir = "/bin"

// programs returns the names in programDir.
func (sh *Shell) programs() []string {
	entries, _ := fs.ReadDir(sh.Kernel.Files(), sh.locate(programDir)) // without it there are none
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
func (sh *Shell) isProgram(word string) bool {
	if strings.Contains(word, "/") {
		return true
	}
	if slices.Contains(names(sh.commands), word) {
		return false
	}
	info, err := fs.Stat(sh.Kernel.Files(), sh.locate(path.Join(programDir, word)))
	return err == nil && !info.IsDir()
}

func (sh *Shell) runProgram(ctx context.Context, words []string, l Launch) error {
	start := func() (*job.Job, error) {
		j, err := sh.startJob(words, l)
		if err != nil {
			sh.report(words[0], explainStart(err))
			if err == syscall.ENOENT || err == syscall.ENOTDIR {
				return nil, exit.NotFound
			}
			return nil, exit.CannotRun
		}
		if l.Setting.Aspects != 0 {
			err = sh.release(words[0], j, l.Setting)
		}
		return j, err
	}
	if !l.background {
		return sh.Foreground(ctx, start)
	}
	j, err := start()
	if err != nil {
		return err
	}
	sh.LastStarted = fmt.Sprint(j.PID)
	if sh.Interactive {
		fmt.Fprintf(sh.Stderr, "[%d] %d\n", j.Number, j.PID)
	}
	return nil
}

func (sh *Shell) startJob(words []string, l Launch) (j *job.Job, err error) {
	file := words[0]
	if !strings.Contains(file, "/") {
		file = path.Join(programDir, file)
	}
	var own sys.Pipe
	stdin := sys.ShellInput
	if sh.Interactive {
		if own, err = sh.Kernel.Pipe(); err != nil {
			return nil, err
		}
		stdin = own.ReadEnd()
	} else if l.background {
		stdin = sys.NoInput
	}
	j, err = sh.Jobs.Start(&abi.Command{
		Dir: sh.Kernel.Dir(), Path: sh.absolute(file), Args: words,
		Env:      override(sh.Kernel.Environ(), l.line.Env),
		Affinity: abi.AnyCPU, // the shell's own is one CPU
	}, stdin, l.Setting.Aspects != 0)
	if err == nil {
		j.Command, j.Stdin = l.line.String(), own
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
		return ErrNoFile
	case syscall.EACCES:
		return errors.New("it is a directory, or a file that is not executable")
	case syscall.ENOEXEC:
		return errors.New("it is not a static executable for this machine")
	case syscall.EAGAIN, syscall.ENOMEM:
		return sys.ErrNoRoom
	case syscall.EMFILE:
		return errors.New("there are too many jobs")
	}
	return err
}

// Announce tells of a job's end or stop, once. A script hears only of signals.
func (sh *Shell) Announce(j *job.Job) {
	if j.Reported != j.State && (sh.Interactive || j.State.Signal != 0) {
		fmt.Fprintln(sh.Stderr, j)
	}
	sh.Jobs.MarkReported(j)
}

func (sh *Shell) announceChanges() {
	sh.Jobs.Update()
	for _, j := range sh.Jobs.All() {
		sh.Announce(j)
	}
}

// JobChoices is the Choices of a command whose arguments are jobs.
func JobChoices(sh *Shell, _ []string) []string { return sh.Jobs.Names() }
