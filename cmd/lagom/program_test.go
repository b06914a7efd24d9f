package main

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/elf"
)

func TestProgramIsSplitFromItsArguments(t *testing.T) {
	t.Chdir(makeTree(t, tree{"a.go": "", "b.go": "", "cmd/app/main.go": "", "dir.go/main.go": "", "tool": executable(elf.ARM64)}))
	for line, want := range map[string]string{
		"./cmd/app -v x":               "/bin/app [./cmd/app] [-v x]",
		"cmd/app/ a.go":                "/bin/app [./cmd/app/] [a.go]",
		"a.go b.go x c.go":             "/bin/a [a.go b.go] [x c.go]",
		"dir.go":                       "/bin/dir.go [./dir.go] []",
		"example.com/tool/v2 --":       "/bin/tool [example.com/tool/v2] [--]",
		"example.com/tool/v2@v2.1.0 x": "/bin/tool [example.com/tool/v2@v2.1.0] [x]",
		"tool a.go":                    "/bin/tool [] [a.go]",
	} {
		p, args, err := findProgram(strings.Fields(line))
		if got := fmt.Sprint(p.path(), " ", p.packages, args); err != nil || got != want {
			t.Errorf("%s: got %s, %v; want %s", line, got, err, want)
		}
	}
}

func TestProgramGetsItsCommandLineAndNoSelfTests(t *testing.T) {
	dir := makeTree(t, tree{"app": executable(elf.ARM64), "data": "text"})
	in := invoke(t, "run", "-accel", "tcg", "-env", "A=1", "-env", "HOST", "-env", "UNSET", "-env", "A=b=c", "-add", "data", "./app", "-cpus", "", "x y")
	in.Dir, in.Env = dir, append(in.Env, "HOST=mine", "SECRET=kept")
	in.start().finish(0)
	want := fmt.Sprintf(`arm64 [] /bin/app in %s ["/bin/app" "-cpus" "" "x y"] ["PATH=/bin" "HOME=/run/home" "USER=root" "PWD=%[1]s" "HOST=mine" "A=b=c"] on %b`+"\n/bin/app\n%[1]s/data\n", dir, abi.AnyCPU)
	if in.stdout.String() != want {
		t.Errorf("the image is %s, want %s", &in.stdout, want)
	}
	in.await(&in.stderr, `"console=framed date=host stdin=device selftest=off"`)
}

func TestGDBIsGivenACopyOfTheProgram(t *testing.T) {
	in := boot(t, "exit=0", "-gdb", "./app")
	in.Dir = makeTree(t, tree{"app": executable(elf.AMD64)})
	in.start().finish(0)
	check(t, os.Remove(in.Dir+"/app")) // as go test does, or the next build
	_, rest, _ := strings.Cut(in.stderr.String(), `add-symbol-file "`)
	path, _, _ := strings.Cut(rest, `"`)
	if file, err := os.ReadFile(path); err != nil || string(file) != executable(elf.AMD64) {
		t.Errorf("got %v after %s", err, &in.stderr)
	}
}

func TestOnlyTheProgramsOutputIsShown(t *testing.T) {
	in := boot(t, "exit=3", "./app")
	in.Dir = makeTree(t, tree{"app": executable(elf.AMD64)})
	in.start().finish(3)
	if in.stdout.String() != "out\xfe\n" || in.stderr.String() != "err\n" {
		t.Errorf("got %q and %q", &in.stdout, &in.stderr)
	}
}

func TestBadProgramsAreRefusedBeforeQEMUStarts(t *testing.T) {
	dir := makeTree(t, tree{"arm": executable(elf.ARM64), "p.test": executable(elf.AMD64), "text": "text", "pipe": "|", "main.go": mainPackage})
	for args, want := range map[string]string{
		"./missing":                      "cannot run ./missing: no such file or directory",
		"missing.go":                     "cannot run missing.go: no such file or directory",
		"./...":                          "name one package",
		"-add logo@2x.png arm":           "-add logo@2x.png: no such file or directory",
		"text":                           "cannot run text: not an ELF file",
		"pipe":                           "not a regular file",
		"main.go":                        "the go command is not on the PATH",
		"-arch amd64 arm":                "use -arch arm64",
		"-add arm p.test":                "use -arch arm64",
		"-add ./missing arm":             "-add ./missing: no such file or directory",
		"p.test -test.cpuprofile=no/cpu": "no/cpu: no such file or directory",
		"p.test -test.gocoverdir=text":   "text: not a directory",
		"p.test -test.fuzz F":            "-fuzz keeps its corpus",
	} {
		in := invoke(t, append([]string{"run"}, strings.Fields(args)...)...)
		in.Dir = dir
		in.refuses(1, want)
	}
}

func TestTestBinaryIsNotAskedToWriteItsLog(t *testing.T) {
	in := boot(t, "describe", "p.test", "-test.testlogfile=/tmp/log", "-test.v=true")
	in.Dir = makeTree(t, tree{"p.test": executable(elf.AMD64), "p_test.go": ""})
	in.start().finish(0)
	in.await(&in.stdout, `["/bin/p.test" "-test.v=true"]`)
	in.await(&in.stdout, in.Dir+"/p_test.go\n")
}

func TestGoTestGetsAllButLagomsFlags(t *testing.T) {
	dir := makeTree(t, tree{"data": "", "go": "#!/bin/sh\necho $GOOS $GOARCH $CGO_ENABLED; printf '[%s]' \"$@\"; exit 7"})
	for _, test := range []struct {
		args []string
		want string
	}{
		{[]string{"-v", "-arch", "arm64", "-timeout=1s", "./...", "--cpus=3", "-tags", "a"},
			"linux arm64 0\n[test][-exec=LAGOM run -arch=arm64 -cpus=3 -mem=512M -accel=auto][-p=2][-v][-timeout=1s][./...][-tags][a]"},
		{[]string{"-C", "dir", "-arch=amd64", "-env", "A=b c", "-add", "data", "-qemu", "-name 'a b'", "-args", "-env", "-race"},
			"linux amd64 0\n[test][-C][dir][-exec=LAGOM run -arch=amd64 -cpus=2 -mem=512M -accel=auto -qemu=-name \"-qemu='a b'\" '-env=A=b c' -add=" +
				dir + "/data][-p=4][-args][-env][-race]"},
		{[]string{"-cpus=9"}, "linux " + runtime.GOARCH + " 0\n[test][-exec=LAGOM run -arch=" + runtime.GOARCH + " -cpus=9 -mem=512M -accel=auto][-p=1]"},
	} {
		in := invoke(t, append([]string{"test"}, test.args...)...)
		in.Dir, in.Env = dir, append(in.Env, "PATH="+in.bin+":"+dir, "GOMAXPROCS=8", "GOOS=plan9")
		in.start().finish(7)
		self, err := os.Executable()
		check(t, err)
		if got := strings.NewReplacer(self, "LAGOM", in.Path, "LAGOM").Replace(in.stdout.String()); got != test.want {
			t.Errorf("got  %s\nwant %s", got, test.want)
		}
	}
}
