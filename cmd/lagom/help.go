package main

import (
	"flag"
	"fmt"
	"io"
	"os"
	"strings"
)

func help(args []string) error {
	if len(args) > 1 {
		return usagef("usage: lagom help [COMMAND]")
	}
	if len(args) == 0 || args[0] == "help" {
		printOverview(os.Stdout)
		return nil
	}
	c, err := findCommand(args[0])
	if err != nil {
		return err
	}
	fmt.Printf("Usage: lagom %s\n\n%s\n", c.usage(), c.details)
	flags := flag.NewFlagSet(c.name, flag.ContinueOnError)
	var defaults strings.Builder
	flags.SetOutput(&defaults)
	c.declare(flags)
	flags.PrintDefaults()
	if defaults.Len() > 0 {
		fmt.Print("\nFlags:\n", &defaults)
	}
	return nil
}

func (c command) usage() string { return strings.TrimSpace(c.name + " " + c.arguments) }

func printOverview(w io.Writer) {
	const line = "  lagom %-40s %s\n"
	fmt.Fprint(w, "Lagom is a Go unikernel built around its scheduler.\n\nUsage:\n")
	for _, c := range commands {
		fmt.Fprintf(w, line, c.usage(), c.summary)
	}
	fmt.Fprintf(w, line, "help [COMMAND]", "describe a command and its flags")
}
