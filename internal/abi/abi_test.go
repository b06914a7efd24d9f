package abi

import (
	"strings"
	"testing"
)

func TestPackLaysOutTheHeaderAndStrings(t *testing.T) {
	c := Command{Dir: "/", Path: "/bin/x", Args: []string{"x", ""}, Env: []string{"A=b"}, Affinity: 0x0102}
	const want = "\x02\x01\x00\x00\x00\x00\x00\x00" + "\x02\x00\x00\x00" + "\x01\x00\x00\x00" + "/\x00/bin/x\x00x\x00\x00A=b\x00"
	if got, err := c.Pack(); err != nil || string(got) != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestPackRefusesWhatTheKernelCannotRead(t *testing.T) {
	const overhead = 16 + 3 // the header, and the NULs of Dir, Path and one string
	for name, test := range map[string]struct {
		command Command
		want    string
	}{
		"a NUL in the path":        {Command{Path: "a\x00b"}, "NUL"},
		"a NUL in an argument":     {Command{Args: []string{"\x00"}}, "NUL"},
		"a NUL in the environment": {Command{Env: []string{"A=\x00"}}, "NUL"},
		"just short enough":        {Command{Args: []string{strings.Repeat("x", MaxCommand-overhead)}}, ""},
		"a byte too long":          {Command{Env: []string{strings.Repeat("x", MaxCommand-overhead+1)}}, "256 KiB"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := test.command.Pack()
			if (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want %q", err, test.want)
			}
		})
	}
}

func TestNameIsCutToFit(t *testing.T) {
	full := strings.Repeat("n", len(Name{}))
	for given, want := range map[string]string{"": "", "spin": "spin", full: full, full + "more": full} {
		if name := NameOf(given); string(name.Bytes()) != want {
			t.Errorf("NameOf(%q) holds %q, want %q", given, name.Bytes(), want)
		}
	}
}

func TestGroupPathSaysWhetherItFits(t *testing.T) {
	full := strings.Repeat("g", len(GroupPath{}))
	for given, want := range map[string]bool{"": true, "batch/night": true, full: true, full + "g": false} {
		if path, fits := GroupPathOf(given); fits != want || fits && string(path.Bytes()) != given {
			t.Errorf("GroupPathOf(%q) = %q, %v", given, path.Bytes(), fits)
		}
	}
}
