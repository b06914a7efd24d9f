package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const introduction = `<!-- Generated from the table in kernel/linux/calls.go by go generate ./kernel/linux. DO NOT EDIT. -->

# System calls

Lagom answers the %d Linux system calls below, with Linux's numbers and structs. A call never reports success for
something that it did not do, and a bad pointer is EFAULT. Any other call is ENOSYS, and the kernel's log (` + "`dmesg`" + `)
names it the first time that a program makes it.

One private call, with a number that Linux does not use, is the shell's: it
starts jobs, changes the scheduler's groups, lists tasks and reads the scheduler's counters, among other things. Package
[internal/abi](../internal/abi/abi.go) describes it.
`

// page returns the text of docs/syscalls.md.
func page(sections []section, arm64Calls []string) (string, error) {
	var body strings.Builder
	count := 0
	for _, s := range sections {
		fmt.Fprintf(&body, "\n## %s\n\n| Call | What it does |\n|---|---|\n", s.heading)
		for _, h := range s.handlers {
			row, err := h.row(arm64Calls)
			if err != nil {
				return "", err
			}
			body.WriteString(row)
			count += len(h.calls)
		}
	}
	return fmt.Sprintf(introduction, count) + body.String(), nil
}

// signature splits a handler's comment into a call's name, its arguments and the rest.
var signature = regexp.MustCompile(`^(\w+)(\([^()]*\)) (.+)$`)

func (h *handler) row(arm64Calls []string) (string, error) {
	parts := signature.FindStringSubmatch(oneLine(h.doc))
	if parts == nil || !slices.Contains(h.calls, parts[1]) {
		return "", fmt.Errorf("the comment on %s must begin with its call's signature, as in \"%s(arguments) does this\"", h.name, h.calls[0])
	}
	described, arguments, text := parts[1], parts[2], parts[3]
	var names []string
	for _, call := range h.calls {
		name := "`" + call + "`"
		if call == described {
			name = "`" + call + arguments + "`"
		}
		if !slices.Contains(arm64Calls, call) {
			name += " (amd64 only)"
		}
		names = append(names, name)
	}
	text = strings.ReplaceAll(strings.ToUpper(text[:1])+text[1:], "|", `\|`)
	return fmt.Sprintf("| %s | %s |\n", strings.Join(names, ", "), text), nil
}
