package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
)

func help(args []string) error {
	if len(args) > 1 {
		return usageError{errors.New("usage: lagom help [COMMAND]")}
	}
	if len(args) == 0 || args[0] == "help" {
		printOverview(os.Stdout)
		return nil
	}
	c, err := findCommand(args[0])
	if err != nil {
		return err
	}
	fmt.Printf("Usage: lagom %s %s\n\n%s\n\nFlags:\n", c.name, c.arguments, c.details)
	flags := flag.NewFlagSet(c.name, flag.ContinueOnError)
	flags.SetOutput(os.Stdout)
	c.declare(flags)
	flags.PrintDefaults()
	return nil
}

func printOverview(w io.Writer) {
	const line = "  lagom %-38s %s\n"
	fmt.Fprint(w, "Lagom is a Go unikernel built around its scheduler.\n\nUsage:\n")
	for _, c := range commands {
		fmt.Fprintf(w, line, c.name+" "+c.arguments, c.summary)
	}
	fmt.Fprintf(w, line, "help [COMMAND]", "describe a command and its flags")
}
