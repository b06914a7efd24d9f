package qemu

import (
	"slices"
	"strings"
	"testing"
)

func TestDecoderSeparatesStreamsHoweverWritesAreCut(t *testing.T) {
	type result struct {
		stdout, stderr, log, fatal string
		trace                      string
		status                     int
		exited, failed             bool
	}
	for _, test := range []struct {
		name, serial string
		want         result
	}{
		{"every stream", "a\xfehb\xfeoc\xfegd\xfeee\xfelf\xfefg\xfeth\xfex\x7d", result{"cd", "e", "abf", "g", "h", 125, true, false}},
		{"escaped data", "\xfeh\xfeo\xfe\xfex\xfe\xfe\xfe\xfe\r\n", result{stdout: "\xfex\xfe\xfe\r\n"}},
		{"the status is not escaped", "\xfeh\xfeo\xfex\xfeoff", result{log: "off", status: 254, exited: true}},
		{"half an exit frame", "\xfeh\xfex", result{}},
		{"firmware's bytes", "\xfe?\xfeh", result{log: "\xfe?"}},
		{"an unknown frame", "\xfeh\xfe?", result{failed: true}},
	} {
		for size := 1; size <= len(test.serial); size++ {
			var stdout, stderr, log, fatal, trace strings.Builder
			d := Decoder{Stdout: &stdout, Stderr: &stderr, Log: &log, Fatal: &fatal, Trace: &trace}
			failed := false
			for chunk := range slices.Chunk([]byte(test.serial), size) {
				n, err := d.Write(chunk)
				failed = failed || err != nil || n != len(chunk)
			}
			status, exited := d.Exit()
			if got := (result{stdout.String(), stderr.String(), log.String(), fatal.String(), trace.String(), status, exited, failed}); got != test.want {
				t.Errorf("%s in writes of %d: got %+v, want %+v", test.name, size, got, test.want)
			}
		}
	}
}
