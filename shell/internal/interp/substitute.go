package interp

import (
	"context"
	"fmt"
	"io"

	"mvdan.cc/sh/v3/syntax"

	"github.com/lagom-os/lagom/shell/internal/exit"
	"github.com/lagom-os/lagom/shell/internal/script"
	"github.com/lagom-os/lagom/shell/internal/sys"
)

// An expansion expands the words of one command, and runs the commands within them.
type expansion struct {
	script.Expander
	status exit.Status // of the last of those
}

func (sh *Shell) newExpansion(f frame) *expansion {
	e := &expansion{Expander: script.Expander{Parameters: &sh.Parameters, Context: f.ctx, ReadDir: sh.Kernel.ReadDir}}
	e.Substitute = func(commands *syntax.CmdSubst) (output []byte, err error) {
		output, e.status, err = sh.capture(f, commands)
		return output, err
	}
	return e
}

// capture runs the commands of $(...) as a job in the foreground, and returns their output.
func (sh *Shell) capture(f frame, commands *syntax.CmdSubst) ([]byte, exit.Status, error) {
	readEnd, writeEnd, err := sh.openPipe()
	if err != nil {
		return nil, 0, err
	}
	reading, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	var output []byte
	finished := make(chan error, 1)
	go func() {
		defer sh.Kernel.Close(readEnd) // which ends a writer that has more than fits
		var err error
		output, err = io.ReadAll(io.LimitReader(sys.File{Context: reading, Files: sh.Kernel, Descriptor: readEnd}, script.MaxText+1))
		finished <- err
	}()

	f.streams[sys.Stdout] = writeEnd
	p := &pipeline{piped: true}
	status := sh.runJob(f, p, func() exit.Status {
		if list := commands.Stmts; len(list) == 1 && !list[0].Background && !list[0].Negated {
			return sh.startStages(f, p, script.Stages(list[0]))
		}
		return sh.startSubshell(f, p, commands)
	})
	sh.Kernel.Close(writeEnd)
	if sh.isCutShort(f) || p.PID != 0 && !p.State.Ended() {
		sh.abandoned = true // the command would run without the words that it was to get
		return nil, status, status
	}
	if err := <-finished; err != nil {
		return nil, status, err
	}
	if len(output) > script.MaxText {
		return nil, status, fmt.Errorf("the output of %s exceeds %d KiB", sh.running.Text(commands), script.MaxText>>10)
	}
	return output, status, nil
}
