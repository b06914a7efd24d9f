package bench

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/lagom-os/lagom/cmd/internal/trial"
	"github.com/lagom-os/lagom/qemu"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func selected(t *testing.T, pattern string) []Row {
	t.Helper()
	rows, err := Select(pattern)
	check(t, err)
	return rows
}

func TestKernelsTakeTurns(t *testing.T) {
	contenders := []contender{{name: "a", rows: selected(t, "start|wakeup/p|memory|off")}, {name: "b", rows: selected(t, "start|wakeup/p")}}
	var got []string
	for _, s := range plan(contenders, 2) {
		got = append(got, fmt.Sprint(s.name, ":", s.setup, len(s.rows)))
	}
	const want = "a:start 1, b:start 1, a:times 2, b:times 2, a:counts 1, b:start 1, a:start 1, b:times 2, a:times 2, a:counts 1, " +
		"a:interrupts off 1, a:interrupts off 1"
	if strings.Join(got, ", ") != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// printing returns a kernel on which the guest prints text, and notes its arguments.
func printing(rows []Row, text string, args *[]string) contender {
	return contender{rows: rows, boot: func(_ context.Context, _ qemu.Machine, given []string, _ func(time.Time)) (*transcript, error) {
		*args = given
		return &transcript{greeted: time.Second, text: []byte(text)}, nil
	}}
}

func TestReportsBecomeFigures(t *testing.T) {
	const text = "firmware\x1bcbench on Linux 6\r\n[ 1.0] noise\r\n" +
		`report {"Trial":"start"}` + "\r\n" +
		`report {"Trial":"wakeup","Samples":[9,1,5]}` + "\r\n" +
		`report {"Trial":"decide-many","Value":300}` + "\r\n" +
		`report {"Trial":"decide-few","Value":200}` + "\r\n"
	var args []string
	rows := selected(t, "start|wakeup/p|many")
	o, err := printing(rows, text, &args).perform(t.Context(), qemu.Machine{})
	check(t, err)
	if want := []string{"start", "wakeup", "decide-many", "decide-few"}; !slices.Equal(args, want) {
		t.Errorf("the guest was asked for %q, want %q", args, want)
	}
	var got Figures
	got.add(rows, o)
	got.add(rows, o)
	want := Figures{
		Kernel: "Linux 6",
		Rows: map[string]series{
			"start": {1e9, 1e9}, "wakeup/p50": {5, 5}, "wakeup/p99": {9, 9}, "decide/many": {300, 300}, "decide/many/ratio": {1.5, 1.5},
		},
		Latencies: map[trial.Name][]time.Duration{trial.Wakeup: {1, 1, 5, 5, 9, 9}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestMissingReportIsExplained(t *testing.T) {
	for text, want := range map[string]string{
		"": "before the program's first line",
		"bench on Linux\r\nKernel panic - not syncing\r\n": "without a report of timer\nThe machine said:\n  Kernel panic - not syncing",
		"report {\"Tri[ 1.0] noise\n":                      "a report is garbled",
	} {
		_, err := printing(selected(t, "timer"), text, new([]string)).perform(t.Context(), qemu.Machine{})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestLinuxIsRecognised(t *testing.T) {
	file := func(parts map[int]string) []byte {
		data := make([]byte, 4096)
		for offset, part := range parts {
			copy(data[offset:], part)
		}
		return data
	}
	arm64 := file(map[int]string{0x38: "ARM\x64", 0x800: "Linux version 6"})
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	zipper.Write(arm64)
	check(t, zipper.Close())
	for _, test := range []struct {
		name string
		data []byte
		want string
	}{
		{"a bzImage", file(map[int]string{0x202: "HdrS", 0x236: "\x7f"}), "amd64"},
		{"an Image", arm64, "arm64"},
		{"an Image.gz", zipped.Bytes(), "arm64"},
		{"half of an Image.gz", zipped.Bytes()[:zipped.Len()/2], "unzipping it"},
		{"a 32-bit bzImage", file(map[int]string{0x202: "HdrS"}), "it is not a Linux kernel"},
		{"Lagom's Image", file(map[int]string{0x38: "ARM\x64"}), "it is not a Linux kernel"},
		{"an empty file", nil, "it is not a Linux kernel"},
	} {
		path := filepath.Join(t.TempDir(), "kernel")
		check(t, os.WriteFile(path, test.data, 0o666))
		arch, err := LinuxArch(path)
		got := string(arch)
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, test.want) {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

func TestCopyOfTheInputIsCheckedAndRemoved(t *testing.T) {
	inputs := inputsFor([]string{string(trial.Start), string(trial.StreamLines)})
	whole := transcript{text: slices.Concat([]byte("before\n"), inputs[0], []byte("after\n"))}
	if err := whole.removeCopies(inputs); err != nil || string(whole.text) != "before\nafter\n" {
		t.Errorf("got %v, and %.40q is left", err, whole.text)
	}
	cut := transcript{text: slices.Concat(inputs[0][:5000], []byte("\nkernel panic\n"))}
	err := cut.explain(cut.removeCopies(inputs))
	if text := fmt.Sprint(err); !strings.Contains(text, "not a true copy") || !strings.HasSuffix(text, "kernel panic") || !utf8.ValidString(text) {
		t.Errorf("got %q", text)
	}
}
