package image

import (
	"bytes"
	"context"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/u-root/u-root/pkg/cpio"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/layout"
)

// The fixture prints this only if the headers, the symbol table and every
// patch that needs no interrupt to matter are right.
const fixtureOutput = `interfaces: works
func values: works
generics: works
defer: works
memory: works
strings: works
atomics: works
bits: works
large frames: works
constant: main.explicit
bounds: main.index
divide: main.divide
append: main.grow
other: main.shift
other: main.assert
stack: main.overflow
stack: main.exhaustInClosure.func1
`

func TestImageBoots(t *testing.T) {
	machines := map[Arch][]string{
		AMD64: {"qemu-system-x86_64", "-M", "q35"},
		ARM64: {"qemu-system-aarch64", "-M", "virt,gic-version=3", "-cpu", "cortex-a72"},
	}
	onBothPorts(t, func(t *testing.T, arch Arch) {
		qemu := machines[arch]
		if _, err := exec.LookPath(qemu[0]); err != nil {
			t.Skip(err)
		}
		path := filepath.Join(t.TempDir(), "image")
		must(t, os.WriteFile(path, pack(t, acceptedKernel(t, arch), abi.Command{}, nil), 0o666))
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		defer cancel()
		args := append(qemu[1:], "-nic", "none", "-display", "none", "-serial", "stdio", "-no-reboot", "-kernel", path)
		got, err := exec.CommandContext(ctx, qemu[0], args...).Output()
		if err != nil || string(got) != fixtureOutput {
			t.Errorf("QEMU ended with %v after:\n%s", err, got)
		}
	})
}

func pack(t *testing.T, k *Kernel, first abi.Command, files []File) []byte {
	var out bytes.Buffer
	must(t, k.Pack(&out, first, files))
	return out.Bytes()
}

func TestHeaderLocatesEachPart(t *testing.T) {
	onBothPorts(t, func(t *testing.T, arch Arch) {
		k := acceptedKernel(t, arch)
		first := abi.Command{Dir: "/", Path: "/bin/shell", Args: []string{"shell"}}
		files := []File{{Path: "/bin/shell", Mode: 0o755, Data: []byte("program")}}
		image := pack(t, k, first, files)
		if arch == AMD64 {
			f, err := elf.NewFile(bytes.NewReader(image))
			must(t, err)
			image, err = io.ReadAll(f.Progs[0].Open())
			must(t, err)
		}
		var h layout.Header
		_, err := binary.Decode(image[layout.HeaderOffset:], binary.LittleEndian, &h)
		must(t, err)

		g := acceptedGraph(t, arch)
		// end returns the page after the last loaded section that has none of these flags.
		end := func(without elf.SectionFlag) (offset uint64) {
			for _, s := range g.file.Sections {
				if s.Flags&elf.SHF_ALLOC != 0 && s.Flags&without == 0 {
					offset = max(offset, pageUp(s.Addr+s.Size-layout.Base))
				}
			}
			return offset
		}
		text := g.file.Section(".text")
		if h.TextEnd != pageUp(text.Addr+text.Size-layout.Base) || h.ReadOnlyEnd != end(elf.SHF_WRITE) || h.Symbols.Offset != end(0) || h.Size != uint64(len(image)) {
			t.Errorf("the header of an image of %#x bytes is %+v", len(image), h)
		}
		command, err := first.Pack()
		must(t, err)
		archive, err := archive(files)
		must(t, err)
		for s, want := range map[layout.Section][]byte{h.Symbols: k.Symbols, h.Command: command, h.Archive: archive} {
			if s.Offset%pageSize != 0 || !bytes.Equal(image[s.Offset:][:s.Size], want) {
				t.Errorf("section %#x is misplaced", s)
			}
		}
	})
}

func TestArchiveIsSortedAndComplete(t *testing.T) {
	shell := File{Path: "/bin/shell", Mode: 0o755, ModTime: time.Unix(1000, 0), Data: []byte("sh")}
	packed, err := archive([]File{
		{Path: "/usr/share/a/../b", Mode: 0o644, Data: []byte("b")},
		shell,
		{Path: "/usr", Mode: fs.ModeDir | 0o700},
		{Path: "/tmp/", Mode: fs.ModeDir | 0o777},
		{Path: "/bin.txt", Mode: 0o600},
		{Path: "/", Mode: fs.ModeDir},
		shell,
	})
	must(t, err)
	records, err := cpio.ReadAllRecords(cpio.Newc.Reader(bytes.NewReader(packed)))
	must(t, err)
	var got []string
	for _, r := range records {
		data, err := io.ReadAll(io.NewSectionReader(r, 0, int64(r.FileSize)))
		must(t, err)
		got = append(got, fmt.Sprintf("%s %o %d %s", r.Name, r.Mode, r.MTime, data))
	}
	want := []string{
		"bin 40755 0 ",
		"bin.txt 100600 0 ",
		"bin/shell 100755 1000 sh",
		"tmp 40777 0 ",
		"usr 40700 0 ",
		"usr/share 40755 0 ",
		"usr/share/b 100644 0 b",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
	if !bytes.HasSuffix(bytes.TrimRight(packed, "\x00"), []byte(cpio.Trailer)) {
		t.Error("there is no trailer")
	}
}

func TestArchiveRefusesBadFiles(t *testing.T) {
	for want, files := range map[string][]File{
		"two different files claim the path /a": {{Path: "/a", Data: []byte("1")}, {Path: "/./a", Data: []byte("2")}},
		"two different files claim the path /b": {{Path: "/b"}, {Path: "/b", Mode: fs.ModeDir}},
		"two different files claim the path /":  {{Path: "/"}},
		"/a is a file, but /a/b/c needs":        {{Path: "/a/b/c"}, {Path: "/a"}},
		`"a": the path is not absolute`:         {{Path: "a"}},
		"NUL":                                   {{Path: "/a\x00b"}},
		"longer than 1022 bytes":                {{Path: strings.Repeat("/a", 511) + "b"}},
		"marks the end":                         {{Path: "/TRAILER!!!/a"}},
		"not a regular file":                    {{Path: "/a", Mode: fs.ModeNamedPipe}},
		"a link's target must have":             {{Path: "/a", Mode: fs.ModeSymlink}},
		"cannot hold data":                      {{Path: "/a", Mode: fs.ModeDir, Data: []byte("1")}},
	} {
		_, err := archive(files)
		wantError(t, err, want)
	}
}
