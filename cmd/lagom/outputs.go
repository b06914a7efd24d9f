package main

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf16"

	pprof "github.com/google/pprof/profile"

	"github.com/lagom-os/lagom/internal/layout"
	"github.com/lagom-os/lagom/internal/output"
	"github.com/lagom-os/lagom/internal/trace/dump"
)

// The kinds of file that lagom writes. Each is known by something that lagom has
// always put in it, and that another program's file of the same format lacks.
var (
	dumpOutput = output.Kind{Name: `a dump from "lagom run -trace"`, Recognize: isDump}

	perfettoOutput = output.Kind{
		Name:      `a file for Perfetto from "lagom trace"`,
		Recognize: output.Beginning(`\{"displayTimeUnit":"ns","traceEvents":\[\n\{"ph":"M","name":"process_name","ts":0.000,"args":\{"name":"CPUs"\}`),
	}
	timelineOutput = output.Kind{
		Name:      `a picture from "lagom trace"`,
		Recognize: output.Beginning(`<svg [^>]*>\n<rect width="100%" height="100%" fill="white"/>\n<text x="16.0" y="28.0" fill="#1f2328"`),
	}
	latencyOutput = output.Kind{
		Name:      `a picture from "lagom bench"`,
		Recognize: output.Beginning(`<svg [^>]*>\n<title>Latency at each percentile; lower is better</title>\n`),
	}
	profileOutput = output.Kind{Name: `a profile from "lagom bench"`, Recognize: isKernelProfile}

	imageOutput = output.Kind{
		Name:      `an image from "lagom image"`,
		Recognize: func(file *io.SectionReader) bool { return isLagomDisk(file) || isLagomImage(file) },
		FileOnly:  `write the image to a file, and that to a device with "lagom flash"`,
	}
)

// isDump is false for a log that has a dump among other text: the user captured that.
func isDump(file *io.SectionReader) bool {
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		if !strings.HasPrefix(lines.Text(), dump.Marker) {
			return false
		}
	}
	return lines.Err() == nil
}

func isKernelProfile(file *io.SectionReader) bool {
	const most = 256 << 20 // a profile is far smaller, and any other zipped file may be huge
	zipped, err := gzip.NewReader(file)
	if err != nil {
		return false
	}
	data, err := io.ReadAll(io.LimitReader(zipped, most))
	if err != nil {
		return false
	}
	p, err := pprof.ParseUncompressed(data)
	if err != nil || len(p.SampleType) != 1 || p.SampleType[0].Type != "instructions" {
		return false
	}
	return slices.ContainsFunc(p.Function, func(f *pprof.Function) bool { return strings.HasPrefix(f.SystemName, module+"/") })
}

func readAt[T any](file io.ReaderAt, offset int64) (fields T, ok bool) {
	err := binary.Read(io.NewSectionReader(file, offset, int64(binary.Size(fields))), binary.LittleEndian, &fields)
	return fields, err == nil
}

// isLagomDisk wants only the partitions that package disk makes. It reads just the
// first copy of their table, so that an image that was cut short can be made again.
func isLagomDisk(file io.ReaderAt) bool {
	const sectorSize = 512
	table, ok := readAt[struct {
		Signature [8]byte
		_         [sectorSize - 8]byte
		Entries   [128]struct {
			Type [16]byte
			_    [40]byte
			Name [36]uint16
		}
	}](file, sectorSize)
	var names []string
	for _, entry := range table.Entries {
		if entry.Type != [16]byte{} {
			names = append(names, strings.TrimRight(string(utf16.Decode(entry.Name[:])), "\x00"))
		}
	}
	return ok && string(table.Signature[:]) == "EFI PART" && (slices.Equal(names, []string{"Lagom"}) || slices.Equal(names, []string{"Lagom", "GRUB"}))
}

// isLagomImage tells that of -format linux from Linux's own by the header that follows Linux's.
func isLagomImage(file io.ReaderAt) bool {
	h, ok := readAt[struct {
		_         [16]byte
		ImageSize uint64
		_         [32]byte
		Magic     [4]byte
		_         [layout.HeaderOffset - 60]byte
		Lagom     layout.Header
	}](file, 0)
	return ok && bytes.Equal(h.Magic[:], []byte("ARM\x64")) && h.Lagom.Size == h.ImageSize && h.Lagom.TextEnd > 0 && h.Lagom.TextEnd < h.Lagom.Size
}

// beside returns where to print a command's remarks, so that they do not get into its outputs.
func beside(outputs ...*output.File) io.Writer {
	if slices.ContainsFunc(outputs, func(f *output.File) bool { return f != nil && f.IsStdout() }) {
		return os.Stderr
	}
	return os.Stdout
}
