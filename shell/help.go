package main

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

func helpCommand() *command {
	return &command{
		name: "help", args: "[CMD]", max: 2,
		summary:  "list the commands, or describe one",
		standsIn: []string{"man"},
		choices: func(sh *shell, args []string) []string {
			if len(args) == 0 {
				return names(sh.commands)
			}
			if cmd, _, err := sh.resolve(args); err == nil {
				return names(cmd.subs)
			}
			return nil
		},
		run: help,
	}
}

func help(c *call) error {
	if len(c.args) > 0 {
		if c.isProgram(c.args[0]) {
			return fmt.Errorf("%q is a program, not one of the shell's commands; it may take -h", c.args[0])
		}
		cmd, _, err := c.resolve(c.args)
		if err != nil {
			return err
		}
		return c.describe(cmd)
	}
	w := newColumns(c.stdout)
	list(w, c.commands)
	io.WriteString(w, `
[NAME=VALUE...] PROGRAM [ARG...] [&] starts a program from /bin, or by its path.
nice, chrt, taskset and group run go before a program or spin, and they nest.
help CMD or CMD -h says more. Reports take -json. Times take units: 500us, 3ms.
Join commands with ; && or ||. $? is the last status, $! is what & or spin
started last, and %1 is job 1, wherever a <pid> goes.
Tab completes, Up recalls, Ctrl-C cancels, Ctrl-Z stops, Ctrl-D powers off.
`)
	return w.Flush()
}

func (c *call) describe(cmd *command) error {
	w := newColumns(c.stdout)
	fmt.Fprintf(w, "usage: %s\n\n%s\n", cmd.usage(), cmd.detailOrSummary())
	if cmd.flags != nil {
		fmt.Fprintln(w)
	}
	for _, f := range cmd.flags {
		if f.long != "" {
			f.name += ", " + f.long
		}
		fmt.Fprintf(w, "  %s\t%s\n", f.usage(), f.help)
	}
	if cmd.subs != nil {
		fmt.Fprintln(w)
		list(w, cmd.subs)
	}
	return w.Flush()
}

func newColumns(out io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(out, 0, 0, 2, ' ', 0) }

func list(w io.Writer, commands []*command) {
	for _, cmd := range commands {
		fmt.Fprintf(w, "  %s %s\t%s\n", cmd.name, cmd.args, cmd.summary)
		list(w, cmd.subs)
	}
}

func (cmd *command) detailOrSummary() string {
	if cmd.detail != "" {
		return cmd.detail
	}
	return strings.ToUpper(cmd.summary[:1]) + cmd.summary[1:] + "."
}

func (cmd *command) usage() string {
	const maxListed = 6
	if len(cmd.flags) > maxListed {
		return cmd.name + " [FLAG...] " + cmd.args
	}
	usage := cmd.name
	for _, f := range cmd.flags {
		usage += " [" + f.usage() + "]"
	}
	return strings.TrimSpace(usage + " " + cmd.args)
}

func (f flag) usage() string { return strings.TrimSpace(f.name + " " + f.value) }
