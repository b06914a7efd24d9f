package files

import (
	"fmt"
	"io"
	"io/fs"
	"math"
	"path"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/lagom-os/lagom/shell/internal/interp"
	"github.com/lagom-os/lagom/shell/internal/table"
)

var (
	longFlag    = interp.Flag{Name: "-l", Help: "with the mode, the size in bytes and the time of modification"}
	allFlag     = interp.Flag{Name: "-a", Long: "--all", Help: "also the names that begin with a dot"}
	itselfFlag  = interp.Flag{Name: "-d", Long: "--directory", Help: "a directory itself, and not what is in it"}
	descendFlag = interp.Flag{Name: "-R", Long: "--recursive", Help: "also the directories within"}
	singleFlag  = interp.Flag{Name: "-1", Help: "a name on each line, as away from a terminal"}
)

// Ls returns the command ls. It is not u-root's, which has no JSON, and would bring
// math/big with it.
func Ls() *interp.Command {
	return &interp.Command{
		Name: "ls", Args: "[PATH...]", Max: math.MaxInt, Standard: true,
		Flags:   []interp.Flag{longFlag, allFlag, itselfFlag, descendFlag, singleFlag, interp.JSONFlag},
		Summary: "list files",
		Detail: `List the working directory, or each PATH. With -json, list every file at or
beneath each PATH, but no directory; PATH is then / unless it is given.`,
		Choices: interp.FileChoices,
		Run:     ls,
	}
}

// An entry is a file under the name that ls shows.
type entry struct {
	name, path string
	fs.FileInfo
}

func ls(c *interp.Call) error {
	if c.Has(interp.JSONFlag) {
		return listJSON(c)
	}
	if len(c.Args) == 0 {
		c.Args = []string{"."}
	}
	var files []entry
	var dirs []string
	status := c.ForEach(c.Args, func(name string) error {
		info, err := c.Kernel.Lstat(c.Absolute(name))
		if err != nil {
			return interp.FileError{Name: name, Err: err}
		}
		if followed, err := c.Kernel.Stat(c.Absolute(name)); err == nil && !c.Has(longFlag) {
			info = followed
		}
		if info.IsDir() && !c.Has(itselfFlag) {
			dirs = append(dirs, name)
		} else {
			files = append(files, entry{name, name, info})
		}
		return nil
	})
	l := lister{Call: c, headed: len(c.Args) > 1 || c.Has(descendFlag), begun: len(files) > 0}
	if err := l.print(files); err != nil {
		return err
	}
	if err := c.ForEach(dirs, l.listDirectory); err != nil {
		return err
	}
	return status
}

type lister struct {
	*interp.Call
	headed bool // each directory's name is printed
	begun  bool // something has been
}

func (l *lister) listDirectory(dir string) error {
	entries, err := readEntries(l.Call, dir)
	if err != nil {
		return err
	}
	entries = slices.DeleteFunc(entries, func(e entry) bool { return e.name[0] == '.' && !l.Has(allFlag) })
	if l.begun {
		fmt.Fprintln(l.Stdout)
	}
	if l.headed {
		fmt.Fprintf(l.Stdout, "%s:\n", l.show(dir))
	}
	l.begun = true
	if err := l.print(entries); err != nil {
		return err
	}
	var within []string
	for _, e := range entries {
		if e.IsDir() && l.Has(descendFlag) {
			within = append(within, e.path)
		}
	}
	return l.ForEach(within, l.listDirectory)
}

// readEntries leaves out the files that are removed while it reads.
func readEntries(c *interp.Call, dir string) (entries []entry, err error) {
	found, err := c.Kernel.ReadDir(c.Absolute(dir))
	if err != nil {
		return nil, interp.FileError{Name: dir, Err: err}
	}
	for _, file := range found {
		if info, err := file.Info(); err == nil {
			entries = append(entries, entry{file.Name(), strings.TrimSuffix(dir, "/") + "/" + file.Name(), info})
		}
		if err := c.Context.Err(); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

// show leaves a name as it is for another program to read.
func (l *lister) show(name string) string {
	if l.WritesToTerminal() {
		return interp.Printable(name)
	}
	return name
}

func (l *lister) print(entries []entry) error {
	nameWidth, sizeWidth := 0, 0
	for _, e := range entries {
		nameWidth = max(nameWidth, utf8.RuneCountInString(l.show(e.name))+len("  "))
		sizeWidth = max(sizeWidth, len(fmt.Sprint(e.Size())))
	}
	perLine := 1
	if l.WritesToTerminal() && !l.Has(longFlag) && !l.Has(singleFlag) {
		perLine = max(1, l.Width/max(1, nameWidth))
	}
	var text strings.Builder
	for i, e := range entries {
		name := l.show(e.name)
		if l.Has(longFlag) {
			fmt.Fprintf(&text, "%s %*d %s ", modeText(e.Mode()), sizeWidth, e.Size(), e.ModTime().Format(time.DateTime))
			if e.Mode().Type() == fs.ModeSymlink {
				target, _ := l.Kernel.Readlink(l.Absolute(e.path)) // it may just have been removed
				name += " -> " + l.show(target)
			}
		}
		if (i+1)%perLine == 0 || i == len(entries)-1 {
			fmt.Fprintln(&text, name)
		} else {
			fmt.Fprintf(&text, "%-*s", nameWidth, name)
		}
	}
	_, err := io.WriteString(l.Stdout, text.String())
	return err
}

// modeText has POSIX's letters for the kinds of file, which are not Go's.
func modeText(mode fs.FileMode) string {
	kind := "-"
	switch {
	case mode.IsDir():
		kind = "d"
	case mode&fs.ModeSymlink != 0:
		kind = "l"
	case mode&fs.ModeNamedPipe != 0:
		kind = "p"
	case mode&fs.ModeSocket != 0:
		kind = "s"
	case mode&fs.ModeDevice != 0:
		kind = "c"
	}
	return kind + mode.Perm().String()[1:]
}

// madeByKernel lists the directories that a walk from the root leaves out.
var madeByKernel = []string{"/dev", "/proc", "/sys"}

func listJSON(c *interp.Call) error {
	if len(c.Args) == 0 {
		c.Args = []string{"/"}
	}
	rows := interp.NewTable(c, []table.Column[entry]{
		{Key: "path", Cell: func(e entry) table.Cell { return table.String(path.Clean(e.path)) }},
		{Key: "name", Cell: func(e entry) table.Cell { return table.String(e.Name()) }},
		{Key: "size_bytes", Cell: func(e entry) table.Cell { return table.Int(e.Size()) }},
		{Key: "program", Cell: func(e entry) table.Cell { return table.Bool(e.Mode().IsRegular() && e.Mode()&0o100 != 0) }},
	})
	var walk func(entry) error
	walk = func(e entry) error {
		if !e.IsDir() {
			return rows.Print(e)
		}
		entries, err := readEntries(c, e.path)
		for i := 0; i < len(entries) && err == nil; i++ {
			if !slices.Contains(madeByKernel, path.Clean(c.Absolute(entries[i].path))) {
				err = walk(entries[i])
			}
		}
		return err
	}
	return c.ForEach(c.Args, func(name string) error {
		info, err := c.Kernel.Stat(c.Absolute(name))
		if err != nil {
			return interp.FileError{Name: name, Err: err}
		}
		return walk(entry{name, name, info})
	})
}
