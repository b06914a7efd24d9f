package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// parseRun returns what the flags of "lagom run" come to, and the arguments.
func parseRun(o order, line string) (string, error) {
	var r runner
	flags := flag.NewFlagSet("run", flag.ContinueOnError)
	flags.SetOutput(new(strings.Builder))
	r.declare(flags)
	words, err := o.arrange(flags, strings.Split(line, " "))
	if err == nil {
		err = flags.Parse(words)
	}
	return fmt.Sprint(r.machine.Arch, " ", r.machine.CPUs, " ", r.machine.Memory, " ", r.timeout, r.verbose, flags.Args()), err
}

func TestFlagsInEveryForm(t *testing.T) {
	for _, test := range []struct {
		order order
		want  string
		lines []string
	}{
		{flagsFirst, "amd64 10 1G 1m30s false []", []string{
			"-arch amd64 -cpus 10 -mem 1G -timeout 90s",
			"--arch=x86_64 --cpus=+10 --mem=1024M --timeout=1.5min",
			"-arch X86-64 -cpus 010 -mem 1 GiB -timeout 90 S",
			"-timeout 90000000µs -mem=1 g -cpus 10 -arch AMD64\r",
		}},
		{flagsFirst, "arm64 2 64M 0s true [m -cpus 4 –x]", []string{"-v -mem 64M -arch aarch64 m -cpus 4 –x", "-arch arm64 -v=true -mem 64M -- m -cpus 4 –x"}},
		{flagsAnywhere, " 4 512M 0s true [a - -v]", []string{"a -v - -cpus 4 -- -v", "-cpus=4 -v -- a - -v"}},
		{flagsAmongOthers, " 4 512M 0s false [. -run X -args -v]", []string{". -run X -cpus 4 -args -v"}},
	} {
		for _, line := range test.lines {
			if got, err := parseRun(test.order, line); got != test.want || err != nil {
				t.Errorf("%q gave %q, %v; want %q", line, got, err, test.want)
			}
		}
	}
}

func TestAmbiguousFlagsAreRefusedWithTheCause(t *testing.T) {
	for line, want := range map[string]string{
		"–cpus 4":         "typographic dash",
		"-c ‘ps":          "curly quote",
		"-qemu –icount":   "typographic dash",
		"-mem 1,5G":       "decimals or thousands",
		"-timeout 1,5s":   "decimals or thousands",
		"-timeout 30":     "such as 30s",
		"-timeout -1s":    "negative",
		"-cpus four":      "whole number",
		"-cpus 4 -fast x": "not defined: -fast",
	} {
		if got, err := parseRun(flagsFirst, line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %q, %v; want an error with %q", line, got, err, want)
		}
	}
}

func TestResultsSavedOnWindowsAreRead(t *testing.T) {
	const sample = "internal/bench/testdata/version1"
	clean, err := os.ReadFile(sample + ".json")
	check(t, err)
	want, err := os.ReadFile(sample + ".txt")
	check(t, err)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(clean)
	check(t, err)
	for name, text := range map[string][]byte{"a, BOM": append([]byte("\ufeff"), clean...), "UTF-16": utf16} {
		path := filepath.Join(t.TempDir(), name)
		check(t, os.WriteFile(path, text, 0o644))
		in := invoke(t, "bench", "-read", path).start()
		if in.finish(0); in.stdout.String() != string(want) {
			t.Errorf("%s gave\n%s", name, &in.stdout)
		}
	}
}
