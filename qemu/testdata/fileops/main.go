//go:build linux

// Fileops does a seeded random sequence of file operations in an empty directory, and prints what came of
// each. Nothing that it prints depends on where the directory is, so two kernels' outputs can be compared.
//
//	fileops [-seed N] [-rounds N] [-steps N] [-without OP,OP] [-9p] DIR
package main

import (
	"bufio"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

func main() {
	seed := flag.Uint64("seed", 1, "of the first round")
	rounds := flag.Uint64("rounds", 1, "each has a seed and a directory of its own")
	steps := flag.Int("steps", 1000, "in each round")
	without := flag.String("without", "", "operations to leave out")
	ninep := flag.Bool("9p", false, "leave out what a shared folder cannot do")
	flag.Parse()

	var choices []operation
	for _, op := range operations {
		if !slices.Contains(strings.Split(*without, ","), op.name) {
			choices = append(choices, slices.Repeat([]operation{op}, op.weight)...)
		}
	}
	unix.Umask(0o022)
	out := bufio.NewWriter(os.Stdout)
	for round := *seed; round < *seed+*rounds; round++ {
		base := filepath.Join(flag.Arg(0), fmt.Sprint(round))
		must(os.MkdirAll(filepath.Join(base, top), 0o755))
		must(os.Chdir(filepath.Join(base, top)))
		p := player{Rand: rand.New(rand.NewPCG(round, 0)), ninep: *ninep, lostName: map[int]bool{}}
		for step := range *steps {
			op := pick(&p, choices...)
			p.notes = p.notes[:0]
			err := op.do(&p)
			fmt.Fprintf(out, "%d.%d %s %s: %v\n", round, step, op.name, strings.Join(p.notes, " "), err)
		}
		for _, fd := range p.open {
			must(unix.Close(fd))
		}
		must(os.Chdir("/"))
		must(os.RemoveAll(base))
	}
	must(out.Flush())
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// top is the working directory. No operation names it, so it never moves.
const top = "top"

// A player draws an operation's arguments, and notes them along with its results.
type player struct {
	*rand.Rand
	open  []int
	notes []string

	ninep    bool         // see ninep.go
	lostName map[int]bool // by descriptor
}

func pick[T any](p *player, from ...T) T { return from[p.IntN(len(from))] }

func (p *player) note(format string, values ...any) {
	p.notes = append(p.notes, fmt.Sprintf(format, values...))
}

func (p *player) oneIn(n int) bool { return p.IntN(n) == 0 }

// names returns a relative path that only descends.
func (p *player) names() string {
	names := make([]string, pick(p, 1, 1, 1, 1, 2, 2, 3))
	for i := range names {
		names[i] = pick(p, "a", "b", "c", "d e", "\xe9,")
		if p.oneIn(30) {
			names[i] = pick(p, ".", strings.Repeat("n", unix.NAME_MAX), strings.Repeat("n", unix.NAME_MAX+1))
		}
	}
	if p.oneIn(15) {
		names = append(names, "")
	}
	return strings.Join(names, "/")
}

// path returns a directory's descriptor and a path from there. It never leads above top's parent.
func (p *player) path() (dir int, path string) {
	dir, path = unix.AT_FDCWD, p.names()
	switch p.IntN(20) {
	case 0, 1:
		dir = p.fd()
	case 2:
		path += "/.."
	case 3:
		path += "/../" + p.names()
	}
	p.note("%.40q", path)
	return dir, path
}

// fd returns an open descriptor, if there is one.
func (p *player) fd() int {
	if len(p.open) == 0 {
		return -1
	}
	i := p.IntN(len(p.open))
	p.note("#%d", i)
	return p.open[i]
}

// keep adds a new descriptor to those that are open, in place of another if there are many.
func (p *player) keep(fd int, err error) error {
	if err != nil {
		return err
	}
	if len(p.open) < 8 {
		p.open = append(p.open, fd)
		return nil
	}
	i := p.IntN(len(p.open))
	p.open[i], fd = fd, p.open[i]
	delete(p.lostName, fd)
	return unix.Close(fd)
}

// size returns an offset or a length, often near the end of a page.
func (p *player) size() int64 {
	n := pick(p, 0, p.Int64N(100), p.Int64N(100), 4096*p.Int64N(4)+4095+p.Int64N(3), p.Int64N(70_000))
	p.note("%d", n)
	return n
}

// flags returns some of the choices, each with a chance of one in n.
func (p *player) flags(n int, choices ...int) (flags int) {
	for i, choice := range choices {
		if p.oneIn(n) {
			flags |= choice
			p.note("f%d", i) // their values differ between architectures
		}
	}
	return flags
}

// mode leaves the owner every right, so that it does not matter who runs the program.
func (p *player) mode() uint32 {
	mode := 0o700 | p.Uint32N(0o100)
	p.note("%#o", mode)
	return mode
}

func (p *player) bytes() []byte {
	b := make([]byte, p.size())
	for i, first := 0, byte(p.Uint32()); i < len(b); i++ {
		b[i] = first + byte(i%251)
	}
	return b
}
