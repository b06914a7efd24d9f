package interp

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/exit"
	"github.com/lagom-os/lagom/shell/internal/script"
)

// A subshell gets the exported variables as its environment, and the rest of what it inherits
// as arguments, each KEY=VALUE. It runs either one command whose words are expanded,
//
//	cat -subshell pid=1 dir=/tmp word=cat word=notes status=0
//
// or a node of the parent's script, which it parses again:
//
//	shell -subshell pid=1 dir=/tmp status=0 last=0 arg=shell var=a=b 'source=a=b; (echo $a)' node=6

// SubshellFlag is a subshell's first argument.
const SubshellFlag = "-subshell"

// subshell returns a process that inherits these keys and values, and those that all do.
// It is told of the jobs only if its text could name one, since there may be thousands.
func (sh *Shell) subshell(name, text string, inherited []string) process {
	args := []string{name, SubshellFlag, fmt.Sprintf("pid=%d", sh.PID), "dir=" + sh.Dir}
	if strings.Contains(text, "%") || strings.Contains(text, "jobs") {
		for _, j := range sh.Jobs.All() {
			if j.Command != "" { // or it is the one being started
				args = append(args, "job="+sh.Jobs.Describe(j))
			}
		}
	}
	return process{name: name, file: sh.Kernel.Self(), args: append(args, inherited...)}
}

func withKey(key string, values []string) []string {
	args := make([]string, len(values))
	for i, value := range values {
		args[i] = key + "=" + value
	}
	return args
}

// subshellFor returns the process that runs one of the shell's commands.
func (sh *Shell) subshellFor(words []string) process {
	inherited := append(withKey("word", words), fmt.Sprintf("status=%d", uint8(sh.LastStatus)))
	p := sh.subshell(words[0], strings.Join(words, " "), inherited)
	p.isCommand = true
	return p
}

// startSubshell starts a statement, or the commands of a $(...), as a stage.
func (sh *Shell) startSubshell(f frame, p *pipeline, node syntax.Node) exit.Status {
	inherited := slices.Concat(withKey("arg", sh.Args), withKey("var", sh.Vars.Unexported()), []string{
		fmt.Sprintf("status=%d", uint8(sh.LastStatus)), fmt.Sprintf("last=%d", sh.LastStarted),
		"source=" + sh.running.Source, fmt.Sprintf("node=%d", sh.running.Index(node)),
	})
	status := sh.launch(sh.subshell("shell", strings.Join(inherited, " "), inherited), Launch{frame: f, pipeline: p})
	if status == exit.Success {
		if stmt, ok := node.(*syntax.Stmt); ok && stmt.Cmd != nil {
			node = stmt.Cmd // without its &
		}
		p.stages[len(p.stages)-1] = sh.running.Text(node)
	}
	return status
}

// An Inheritance is what a subshell is to run.
type Inheritance struct {
	words []string
	node  syntax.Node
}

// IsOneCommand reports whether the subshell will start no program. Signals can then simply end it.
func (in Inheritance) IsOneCommand() bool { return in.node == nil }

// Inherit makes sh the subshell that its arguments after SubshellFlag describe.
func (sh *Shell) Inherit(args []string) (in Inheritance, err error) {
	var positional []string
	for _, arg := range args {
		key, value, _ := strings.Cut(arg, "=")
		number, _ := strconv.Atoi(value) // for the keys that have one
		switch key {
		case "pid":
			sh.PID = abi.TaskID(number)
		case "dir":
			sh.Dir = value
		case "status":
			sh.LastStatus = exit.Status(number)
		case "last":
			sh.LastStarted = abi.TaskID(number)
		case "job":
			err = sh.Jobs.Inherit(value)
		case "var":
			name, value, _ := strings.Cut(value, "=")
			err = sh.Vars.Set(name, value)
		case "arg":
			positional = append(positional, value)
			sh.Args = positional
		case "word":
			in.words = append(in.words, value)
		case "source":
			sh.running, err = script.Parse(value)
		case "node":
			if sh.running != nil {
				in.node = sh.running.Node(number)
			}
		}
		if err != nil {
			return in, err
		}
	}
	if in.node == nil && in.words == nil {
		return in, exit.Usagef("%s is for the shell's own use", SubshellFlag)
	}
	return in, nil
}

// RunSubshell runs what was inherited.
func (sh *Shell) RunSubshell(in Inheritance) (status exit.Status) {
	sh.In.Foreground(func(ctx context.Context) {
		f := topFrame(ctx)
		switch node := in.node.(type) {
		case *syntax.Stmt:
			status = sh.runInPlace(f, node)
		case *syntax.CmdSubst:
			status = sh.runList(f, node.Stmts)
		default:
			status = sh.dispatch(in.words, Launch{frame: f, line: script.Expanded{Words: in.words}, started: true})
		}
		if ctx.Err() != nil {
			status = exit.Interrupted
		}
	})
	return status
}
