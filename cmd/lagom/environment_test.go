package main

import (
	"strings"
	"testing"
)

func TestHomeAndTempDirCanAlwaysBeWritten(t *testing.T) {
	for _, test := range []struct{ dir, env, want string }{
		{"/tmp/work", "", "PATH=/bin HOME=/run/home USER=root PWD=/tmp/work"},
		{"/tmp", "", "PATH=/bin HOME=/run/home USER=root PWD=/tmp TMPDIR=/run/tmp"},
		{"/run/home", "", "PATH=/bin HOME=/run/tmp USER=root PWD=/run/home"},
		{"/tmp", "TMPDIR=/a PATH= HOME=/b", "USER=root PWD=/tmp TMPDIR=/a PATH= HOME=/b"},
	} {
		f := guestFlags{env: strings.Fields(test.env)}
		if got := strings.Join(f.environment(test.dir), " "); got != test.want {
			t.Errorf("in %s with %q: got %s, want %s", test.dir, test.env, got, test.want)
		}
	}
}
