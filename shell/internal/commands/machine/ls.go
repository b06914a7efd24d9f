package machine

import (
	"math"

	"github.com/lagom-os/lagom/shell/internal/interp"
	"github.com/lagom-os/lagom/shell/internal/table"
)

// Ls returns the command ls.
func Ls() *interp.Command {
	return &interp.Command{
		Name: "ls", Args: "[PATH...]", Max: math.MaxInt,
		Flags:   []interp.Flag{interp.JSONFlag},
		Summary: "list the packed programs and files",
		Detail: `List the files in the image, or those at or beneath each PATH, with their sizes
in bytes. They are read-only. A program in /bin starts by its name alone.`,
		Choices: func(sh *interp.Shell, _ []string) []string { return sh.Paths("/") },
		Run:     ls,
	}
}

func ls(c *interp.Call) error {
	roots := c.Args
	if len(roots) == 0 {
		roots = []string{"/"}
	}
	var rows []interp.PackedFile
	for _, root := range roots {
		files, err := c.FilesUnder(root)
		if err != nil {
			return err
		}
		rows = append(rows, files...)
	}
	return interp.NewTable(c, []table.Column[interp.PackedFile]{
		{Key: "path", Heading: "PATH", Left: true, Cell: func(f interp.PackedFile) table.Cell { return table.String(f.Path) }},
		{Key: "name", Cell: func(f interp.PackedFile) table.Cell { return table.String(f.Name()) }},
		{Key: "size_bytes", Heading: "SIZE", Cell: func(f interp.PackedFile) table.Cell { return table.Int(f.Size()) }},
		{Key: "program", Heading: "PROGRAM", Left: true, Cell: func(f interp.PackedFile) table.Cell { return table.Bool(f.Mode()&0o100 != 0) }},
	}).Print(rows...)
}
