package main

import (
	"math"

	"github.com/lagom-os/lagom/shell/internal/table"
)

func lsCommand() *command {
	return &command{
		name: "ls", args: "[PATH...]", max: math.MaxInt,
		flags:   []flag{jsonFlag},
		summary: "list the packed programs and files",
		detail: `List the files in the image, or those at or beneath each PATH, with their sizes
in bytes. They are read-only. A program in /bin starts by its name alone.`,
		choices: func(sh *shell, _ []string) []string { return sh.paths("/") },
		run:     ls,
	}
}

func ls(c *call) error {
	roots := c.args
	if len(roots) == 0 {
		roots = []string{"/"}
	}
	var rows []packedFile
	for _, root := range roots {
		files, err := c.filesUnder(root)
		if err != nil {
			return err
		}
		rows = append(rows, files...)
	}
	return newTable(c, []table.Column[packedFile]{
		{Key: "path", Heading: "PATH", Left: true, Cell: func(f packedFile) table.Cell { return table.String(f.path) }},
		{Key: "name", Cell: func(f packedFile) table.Cell { return table.String(f.Name()) }},
		{Key: "size_bytes", Heading: "SIZE", Cell: func(f packedFile) table.Cell { return table.Int(f.Size()) }},
		{Key: "program", Heading: "PROGRAM", Left: true, Cell: func(f packedFile) table.Cell { return table.Bool(f.Mode()&0o100 != 0) }},
	}).Print(rows...)
}
