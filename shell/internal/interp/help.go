package interp

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

// Help returns the command help.
func Help() *Command {
	return &Command{
		Name: "help", Args: "[CMD]", Max: 2,
		Summary:    "list the commands, or describe one",
		SuggestFor: []string{"man"},
		Choices: func(sh *Shell, args []string) []string {
			if len(args) == 0 {
				return names(sh.commands)
			}
			if cmd, _, err := sh.resolve(args); err == nil {
				return names(cmd.Subs)
			}
			return nil
		},
		Run: help,
	}
}

func help(c *Call) error {
	if len(c.Args) > 0 {
		if c.isProgram(c.Args[0]) {
			return fmt.Errorf("%q is a program, not one of the shell's commands; it may take -h", c.Args[0])
		}
		cmd, _, err := c.resolve(c.Args)
		if err != nil {
			return err
		}
		return c.describe(cmd)
	}
	w := newColumns(c.Stdout)
	list(w, c.commands)
	io.WriteString(w, `
[NAME=VALUE...] PROGRAM [ARG...] [&] starts a program from PATH, or by its path.
nice, chrt, taskset and group run go before a program or spin, and they nest.
help CMD or CMD -h says more. Reports take -json. Times take units: 500us, 3ms.
The language is POSIX's, without functions: | < > && || $NAME $(CMD) * for if.
$! is what & or spin started last, and %1 is job 1, wherever a <pid> goes.
Tab completes, Up recalls, Ctrl-C cancels, Ctrl-Z stops, Ctrl-D powers off.
`)
	return w.Flush()
}

func (c *Call) describe(cmd *Command) error {
	w := newColumns(c.Stdout)
	fmt.Fprintf(w, "usage: %s\n\n%s\n", cmd.usage(), cmd.detailOrSummary())
	if cmd.Flags != nil {
		fmt.Fprintln(w)
	}
	for _, f := range cmd.Flags {
		if f.Long != "" {
			f.Name += ", " + f.Long
		}
		fmt.Fprintf(w, "  %s\t%s\n", f.usage(), f.Help)
	}
	if cmd.Subs != nil {
		fmt.Fprintln(w)
		list(w, cmd.Subs)
	}
	return w.Flush()
}

func newColumns(out io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(out, 0, 0, 2, ' ', 0) }

func list(w io.Writer, commands []*Command) {
	for _, cmd := range commands {
		fmt.Fprintf(w, "  %s %s\t%s\n", cmd.Name, cmd.Args, cmd.Summary)
		list(w, cmd.Subs)
	}
}

func (cmd *Command) detailOrSummary() string {
	if cmd.Detail != "" {
		return cmd.Detail
	}
	return strings.ToUpper(cmd.Summary[:1]) + cmd.Summary[1:] + "."
}

func (cmd *Command) usage() string {
	const maxListed = 6
	if len(cmd.Flags) > maxListed {
		return cmd.Name + " [FLAG...] " + cmd.Args
	}
	usage := cmd.Name
	for _, f := range cmd.Flags {
		usage += " [" + f.usage() + "]"
	}
	return strings.TrimSpace(usage + " " + cmd.Args)
}

func (f Flag) usage() string { return strings.TrimSpace(f.Name + " " + f.Value) }
