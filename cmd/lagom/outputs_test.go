package main

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	pprof "github.com/google/pprof/profile"

	"github.com/lagom-os/lagom/internal/output"
)

// earlier returns an output of an earlier release.
func earlier(t *testing.T, name string) string {
	content, err := os.ReadFile(filepath.Join("testdata/earlier", name))
	check(t, err)
	return string(content)
}

func (in *invocation) write(name, content string) {
	check(in.t, os.WriteFile(filepath.Join(in.Dir, name), []byte(content), 0o644))
}

var savedResults = absolute("internal/bench/testdata/version1.json")

func TestEachKindKnowsOnlyItsOwnFiles(t *testing.T) {
	var otherProfile bytes.Buffer
	check(t, (&pprof.Profile{SampleType: []*pprof.ValueType{{Type: "instructions", Unit: "count"}}}).Write(&otherProfile))
	disk, linuxHeader := earlier(t, "amd64.img"), earlier(t, "Image")[:64]
	files := map[string]string{
		"Go":                   "package main\n",
		"package.json":         `{"name": "mine"}`,
		"another trace":        `{"displayTimeUnit":"ns","traceEvents":[{"ph":"X"}]}`,
		"another picture":      "<svg xmlns=\"http://www.w3.org/2000/svg\">\n<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n</svg>\n",
		"another profile":      otherProfile.String(),
		"a log with a dump":    earlier(t, "run.trace") + "lagom> ps\n",
		"another disk":         strings.Replace(disk, "L\x00a\x00g\x00", "B\x00o\x00t\x00", 1),
		"a disk with my files": disk[:1024+256] + "x" + disk[1024+257:],
		"Linux's Image":        linuxHeader + strings.Repeat("\x00", 4096),
	}
	kinds := map[*output.Kind][]string{
		&dumpOutput: {"run.trace"}, &perfettoOutput: {"perfetto.json"}, &timelineOutput: {"timeline.svg"},
		&latencyOutput: {"latency.svg"}, &profileOutput: {"kernel.pprof"}, &imageOutput: {"amd64.img", "arm64.img", "Image"},
	}
	for _, names := range kinds {
		for _, name := range names {
			files[name] = earlier(t, name)
		}
	}
	for kind, own := range kinds {
		for name, content := range files {
			if got := kind.Recognize(io.NewSectionReader(strings.NewReader(content), 0, int64(len(content)))); got != slices.Contains(own, name) {
				t.Errorf("is %s %s? Got %t", name, kind.Name, got)
			}
		}
	}
}

func TestNoCommandReplacesAFileOfTheUsers(t *testing.T) {
	const mine = "package main\n"
	for _, arch := range []string{"amd64", "arm64"} {
		// With the tag slow, a build that began would say so and never end.
		for command, name := range map[string]string{
			"run -arch ARCH -tags slow -trace main.go":  "main.go",
			"image -arch ARCH -tags slow -o main.go":    "main.go",
			"bench -arch ARCH -svg notes.md":            "notes.md",
			"bench -read " + savedResults + " -svg a.b": "a.b",
			"bench -arch ARCH -profile x.go":            "x.go",
			"trace package.log":                         "package.json",
			"trace -o logo package.log":                 "logo.svg",
		} {
			in := invoke(t, strings.Fields(strings.Replace(command, "ARCH", arch, 1))...)
			in.Dir = t.TempDir()
			in.write("package.log", goldenDump(t))
			in.write(name, mine)
			before := in.files()
			if in.refuses(statusFailed, "cannot write "+name+": it exists, and is not "); in.read(name) != mine || in.files() != before {
				t.Errorf("lagom %s left %s, and %.20q in %s", command, in.files(), in.read(name), name)
			}
		}
	}
}

func TestNoCommandReplacesItsInput(t *testing.T) {
	for command, name := range map[string]string{
		"run -add run.trace -trace ./run.trace":         "run.trace",
		"image -add arm64.img -o ./arm64.img":           "arm64.img",
		"bench -read latency.svg -svg ./latency.svg":    "latency.svg",
		"bench -linux latency.svg -svg ./latency.svg":   "latency.svg",
		"trace -o ./timeline.svg -salvage timeline.svg": "timeline.svg",
		"run -trace run.trace <":                        "run.trace",
	} {
		in := invoke(t, strings.Fields(strings.TrimSuffix(command, "<"))...)
		in.Dir = t.TempDir()
		in.write(name, earlier(t, name))
		if strings.HasSuffix(command, "<") {
			stdin, err := os.Open(filepath.Join(in.Dir, name))
			check(t, err)
			defer stdin.Close()
			in.Stdin = stdin
		}
		in.refuses(statusFailed, "it is also an input")
	}
}

func TestTraceReplacesItsOwnOutputsButNotOneWithTheOther(t *testing.T) {
	dir := convert(t, goldenDump(t)).Dir
	trace := func() *invocation {
		in := invoke(t, "trace", "run.log")
		in.Dir = dir
		return in
	}
	trace().write("run.json", earlier(t, "perfetto.json"))
	trace().write("run.svg", earlier(t, "timeline.svg"))
	trace().start().finish(0)
	trace().start().finish(0)
	for _, name := range []string{"run.json", "run.svg"} {
		check(t, os.Remove(filepath.Join(dir, name)))
		check(t, os.Symlink("both", filepath.Join(dir, name)))
	}
	trace().refuses(statusFailed, "they are one file")
}

func TestOutputToStdoutHasItToItself(t *testing.T) {
	in := invoke(t, "bench", "-read", savedResults, "-svg", "/dev/stdout").start()
	in.finish(0)
	if picture := in.stdout.String(); !strings.HasPrefix(picture, "<svg") || !strings.HasSuffix(picture, "</svg>\n") || !strings.Contains(in.stderr.String(), "switch/lone") {
		t.Errorf("got %.40q and %.40q, want the picture and the table", picture, &in.stderr)
	}
	invoke(t, "bench", "-read", savedResults, "-json", "-svg", "/dev/stdout").refuses(statusUsage, "where the results go")

	file, err := os.Create(filepath.Join(t.TempDir(), "out"))
	check(t, err)
	defer file.Close()
	in = boot(t, "exit=0", "-trace", file.Name())
	in.Stdout = file
	in.refuses(statusFailed, "own output goes there too")
}
