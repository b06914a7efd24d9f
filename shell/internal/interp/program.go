package interp

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"syscall"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/exit"
	"github.com/lagom-os/lagom/shell/internal/job"
	"github.com/lagom-os/lagom/shell/internal/setting"
	"github.com/lagom-os/lagom/shell/internal/sys"
)

// defaultPath stands for PATH when that is not set.
const defaultPath = "/bin"

// variable looks in settings, each NAME=VALUE, and then among the shell's variables.
func (sh *Shell) variable(name string, settings []string) (value string, set bool) {
	for _, setting := range slices.Backward(settings) {
		if value, set = strings.CutPrefix(setting, name+"="); set {
			return value, true
		}
	}
	return sh.Vars.Get(name)
}

// searchPath returns the directories in which programs are found by name.
func (sh *Shell) searchPath(settings []string) []string {
	list, set := sh.variable("PATH", settings)
	if !set {
		list = defaultPath
	}
	dirs := strings.Split(list, ":")
	for i, dir := range dirs {
		dirs[i] = sh.Absolute(cmp.Or(dir, "."))
	}
	return dirs
}

// programs returns the names in the search path.
func (sh *Shell) programs() []string {
	var names []string
	for _, dir := range sh.searchPath(nil) {
		entries, _ := sh.Kernel.ReadDir(dir) // without it there are none
		for _, entry := range entries {
			if sh.isExecutable(dir + "/" + entry.Name()) {
				names = append(names, entry.Name())
			}
		}
	}
	return names
}

func (sh *Shell) isExecutable(path string) bool {
	info, err := sh.Kernel.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// findProgram returns the file that a command's first word names, or "" if it names none.
// The shell's own commands come first, except those that any system has a program for.
func (sh *Shell) findProgram(word string, settings []string) string {
	if strings.Contains(word, "/") {
		return sh.Absolute(word)
	}
	if slices.ContainsFunc(sh.commands, func(cmd *Command) bool { return cmd.Name == word && (!cmd.Standard || cmd.Place == InShell) }) {
		return ""
	}
	for _, dir := range sh.searchPath(settings) {
		if file := strings.TrimSuffix(dir, "/") + "/" + word; sh.isExecutable(file) {
			return file
		}
	}
	return ""
}

func (sh *Shell) isProgram(word string) bool { return sh.findProgram(word, nil) != "" }

// A process is a program or a subshell that is to be started.
type process struct {
	name string // in messages
	file string
	args []string

	isCommand bool // it runs just one of the shell's own
}

// launch starts a process as a stage of l's pipeline or, without one, as a job that it waits for.
func (sh *Shell) launch(proc process, l Launch) exit.Status {
	if l.pipeline == nil {
		l.pipeline = new(pipeline)
		return sh.runJob(l.frame, l.pipeline, func() exit.Status { return sh.launch(proc, l) })
	}
	stderr := sh.writer(l.frame, sys.Stderr)
	pid, err := sh.spawn(proc, l)
	if err != nil {
		report(stderr, proc.name, sh.explainStart(err))
		if err == syscall.ENOENT || err == syscall.ENOTDIR {
			return exit.NotFound
		}
		return exit.CannotRun
	}
	if l.Setting.Aspects != 0 {
		if err := sh.release(pid, l.Setting, func(warning string) { warnAs(stderr, proc.name, warning) }); err != nil {
			sh.Jobs.Discard(&l.pipeline.Job)
			return report(stderr, proc.name, err)
		}
	}
	l.pipeline.MayCatch = l.pipeline.MayCatch || !proc.isCommand
	l.pipeline.stages = append(l.pipeline.stages, l.line.String())
	return exit.Success
}

func (sh *Shell) spawn(proc process, l Launch) (pid abi.TaskID, err error) {
	p, streams := l.pipeline, l.streams
	if sh.Interactive && streams[sys.Stdin] == sys.Stdin {
		if p.console == nil {
			if p.console, err = sh.Kernel.Pipe(); err != nil {
				return 0, err
			}
		}
		streams[sys.Stdin] = p.console.ReadEnd()
	}
	return sh.Jobs.Start(&p.Job, &abi.Command{
		Dir: sh.Dir, Path: proc.file, Args: proc.args,
		Env:      override(sh.Vars.Environ(), l.line.Env),
		Affinity: sh.Affinity,
	}, streams, l.Setting.Aspects != 0)
}

// release gives a setting to a process that was started stopped, and lets it run.
// Its one thread passes the setting on to the rest.
func (sh *Shell) release(pid abi.TaskID, s setting.Setting, warn func(string)) error {
	first := abi.Task{ID: pid}
	if err := sh.Kernel.Task(&first); err != nil {
		return err
	}
	if _, err := setting.Apply(sh.Kernel, s, sys.FixedList([]abi.Task{first}), warn); err != nil {
		return err
	}
	return sh.Kernel.Kill(pid, sys.SigCont)
}

// override returns env with settings in place of any of the same names.
func override(env, settings []string) []string {
	for _, setting := range settings {
		name := setting[:strings.IndexByte(setting, '=')+1]
		env = append(slices.DeleteFunc(env, func(old string) bool { return strings.HasPrefix(old, name) }), setting)
	}
	return env
}

func (sh *Shell) explainStart(err error) error {
	switch err {
	case syscall.ENOENT, syscall.ENOTDIR:
		if _, err := sh.Kernel.Stat(sh.Dir); errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("the working directory %s is gone; cd to another", Printable(sh.Dir))
		}
		return ErrNoFile
	case syscall.EACCES:
		return errors.New("it is a directory, or a file that is not executable")
	case syscall.ENOEXEC:
		return errors.New("it is not a static executable for this machine; shell FILE runs a script")
	case syscall.EAGAIN, syscall.ENOMEM:
		return sys.ErrNoRoom
	case syscall.EMFILE:
		return errors.New("there are too many jobs")
	}
	return err
}

// Announce tells of a job's end or stop, once. A script hears only of signals, and not of
// SIGPIPE, which is how a writer learns that its reader has had enough.
func (sh *Shell) Announce(j *job.Job) {
	if j.Reported != j.State && (sh.Interactive || j.State.Signal != 0 && j.State.Signal != sys.SigPipe) {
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
