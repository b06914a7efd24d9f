package main

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

// Each script must print what the host's own sh does, with its own cat, grep and the rest.
func TestScriptsDoAsOnTheHost(t *testing.T) {
	for name, source := range map[string]string{
		"pipes":       `printf '%s\n' c a b ab | grep a | tee copy | wc -l; cat copy; false | true; echo $?; true | false; echo $?; ! true | false; echo $?`,
		"redirection": `echo a > f; echo b >> f; cat < f; cat nope 2> e; wc -l < e; { echo o; echo e >&2; } 2>&1 > g | wc -c; cat g; > f; wc -c < f; echo x >| f; cat 0<> f`,
		"a failure":   `{ echo a > no/f; } 2> /dev/null || echo failed; nope 2> /dev/null; echo $?; echo a | nope 2> /dev/null; echo $?; nope 2> /dev/null | echo b`,
		"documents":   "x=1; cat <<A; cat <<'B' | cat; cat <<-C\n\t$x \\$x it's # $(echo y)\nA\n$x \\$x\nB\n\t\tc\t$x\td\n\tC\ncat <<D\nD",
		"a large one": "x=0123456789; x=$x$x$x$x$x$x$x$x$x$x; x=$x$x$x$x$x$x$x$x$x$x; x=$x$x$x$x$x$x$x$x$x$x\nwc -c <<E\n$x$x$x$x$x$x$x$x$x$x\nE\ntrue <<E\n$x$x$x$x$x$x$x$x$x$x\nE",
		"variables":   `a='1  2' b=$a; echo $b "$b" ${c:-d} ${a%2} ${#a} $((3 << 2)); export e=5; (echo $a $e; a=9); echo ${f:=6} | cat; echo $a $f; unset a; echo "<$a>"`,
		"patterns":    `mkdir d; touch a.go 'b c.go' .h.go d/e.go; for f in *.go */*.go ?.c no/*; do echo "$f"; done; case a.go in *.c) echo c;; b|*.go) echo go;; esac`,
		"output":      `echo "$(echo a; echo "b  $(echo c)")" $(printf 'd\ne\n\n')f; x=$(exit 3); echo $?; echo a | echo $(cat)b; echo "$(echo a | wc -l)"`,
		"loops": `i=0; while [ $i -lt 5 ]; do i=$((i+1)); [ $i = 2 ] && continue; for j in a b; do [ $i = 3 ] && continue 2; [ $i = 4 ] && break 2; echo $i$j; done; done
			until true; do :; done; if false; then echo a; elif test -d .; then echo b; else echo c; fi; if false; then :; fi; echo $?`,
		"read":        `printf 'a  b c \nd\\ e f\\\ng\nlast' | { read x y; echo "$x|$y"; read x y; echo "$x|$y"; read x || echo "$x"; }; echo 'a:b\::c' > f; IFS=: read -r x y z < f; printf '%s\n' "$x|$y|$z"`,
		"directories": `mkdir -p a/b; ln -s a/b l; top=$PWD; cd l; touch f; echo ${PWD#$top}; cd ..; ls a/b; (cd a; ls); cd a; cd - > /dev/null; [ "$(pwd)" = "$top" ] && echo back`,
		"background":  `{ sleep 0.01; exit 3; } & wait $!; echo $?; echo a | cat > f & wait; cat f; false && echo no & wait $!; echo $?; sleep 60 & kill $!; wait $! 2> /dev/null; echo $?`,
		"FIFOs":       `mkfifo p; cat < p > f & echo a > p; wait; cat f; echo b > p & read x < p; echo $x; wait; cat p | wc -l & echo c > p; wait`,
		"SIGPIPE":     `cat /dev/zero | head -c 100000 | wc -c; while :; do echo y; done | head -2`,
		"ends":        `printf '1\n2\n3\n4' > f; head -n 2 f; tail -2 f; echo; tail -n +3 f; echo; head -c 3 f; tail -c 3 f; echo; head -n 0 f; head -1 f f; cat /dev/zero | head -c 300000 | tail -c 70000 | wc -c`,
		"grep":        `printf 'a+b\naab\nAB\n1, 2\n' > f; grep 'a+b' f; grep -E 'a+b' f; grep -in '^ab\|2' f; grep -vc a f; grep -F . f; echo $?; grep 1, f f; grep -q a f && echo yes`,
		"copies": `mkdir -p d/e; echo a > d/e/f; ln -s e d/l; chmod 755 d/e/f; cp -R d c; cp -r d c; cp d/e/f g; cp g d/l; mv g h; mv h c; ln c/h i; ls -R c; [ -L c/l ] && [ -x c/e/f ] && cat i
			echo b > j; mv -f j i; cat i c/h; rm -r c d; rm -f nope; chmod -x i; chmod u+x,go-r i; touch -- -n; ls; rm -- -n; mkdir -m 700 k; rmdir k; ls -1; [ -d "$(mktemp -d)" ] && echo made`,
		"odd names": `n=$(printf 'a, é\377'); echo x > "$n"; mv "$n" "$n$n"; cat a*; ls | while read f; do cat "$f"; done; cp a* b; rm a*; ls`,
	} {
		t.Run(name, func(t *testing.T) {
			host := exec.CommandContext(t.Context(), "/bin/sh", "-c", source)
			host.Dir = t.TempDir()
			host.Env = []string{"LC_ALL=C", "PATH=" + os.Getenv("PATH"), "TMPDIR=" + host.Dir}
			want, _ := outputOf(t, host)
			got, _ := outputOf(t, hostShell(t, "-c", source))
			if got = strings.ReplaceAll(got, "[1] Killed by SIGTERM  sleep 60\n", ""); got != want {
				t.Errorf("got\n%s\nwant\n%s", got, want)
			}
		})
	}
}

func TestFailuresNameTheirCauseAndLoseNothing(t *testing.T) {
	for _, test := range []struct {
		source, want string
		status       int
	}{
		{"echo a > /dev/full", "echo: no space left on device\n", 1},
		{"cat f > /dev/full", "cat: writing the output: no space left on device\n", 1},
		{"cat nope d f", "cat: nope: no such file or directory\ncat: d: is a directory\nkept\n", 1},
		{"cat f >> f; cat f", "cat: f: it is also the output, and so would never end\nkept\n", 1},
		{"mkdir f e; ls -d e", "mkdir: f: file exists\ne\n", 1},
		{"mkdir -m 9 e", "mkdir: e: invalid mode \"9\"\n", 1},
		{"rm nope d f; ls", "rm: nope: no such file or directory\nrm: d: it is a directory, which needs -r\nd\n", 1},
		{"rm -rf d/..; ls", "rm: d/..: the root, . and .. cannot be removed\nd\nf\n", 1},
		{"cp d e", "cp: d: it is a directory, which needs -r\n", 1},
		{"cp f ./f; cat f", "cp: f and ./f are the same file\nkept\n", 1},
		{"cp -r d d/e", "cp: d cannot go into itself\n", 1},
		{"cp nope f d; ls d", "cp: nope: no such file or directory\nf\n", 1},
		{"mv d f nope", "mv: nope: not a directory\n", 1},
		{"mv d f; cat f", "mv: d to f: not a directory\nkept\n", 1},
		{"mkdir d/f; mv f d; cat f", "mv: d/f: file exists\nkept\n", 1},
		{"echo new > g; mv -n g f; cp -n g f; cat f", "kept\n", 0},
		{"ln -sf f f; cat f", "ln: f and f are the same file\nkept\n", 1},
		{"chmod u+q f", "chmod: \"u+q\" is not a mode such as 644 or u+x; usage: chmod [-R] MODE FILE...\n", 2},
		{"touch no/f", "touch: no/f: no such file or directory\n", 1},
		{"grep a nope", "grep: nope: no such file or directory\n", 2},
		{"cd d; rmdir ../d; cat; cd ..", "cat: the working directory DIR/d is gone; cd to another\n", 127},
		{"echo $(cat /dev/zero) no", "shell: the output of $(cat /dev/zero) exceeds 256 KiB\n", 1},
		{"read x < /dev/zero", "read: the line exceeds 256 KiB\n", 1},
		{"(poweroff); echo on", "poweroff: only the first shell can stop the machine, and this one was started by another\non\n", 1},
		{"sleep 60 & (wait %1); kill %1", "wait: %1 is a job of the shell, and this is a subshell\n", 1},
		{"shell nope", "shell: nope: no such file or directory\n", 127},
		{`echo 'echo "$0" $# "$2"; exit 4; echo no' > s; shell s a 'b  c'`, "s 2 b  c\n", 4},
		{"cp $PATH/shell d/mine; PATH=d mine -c 'echo a'; cd d; PATH=:/nope; mine -c 'echo b'; ../d/mine -c 'echo c'", "a\nb\nc\n", 0},
	} {
		t.Run(test.source, func(t *testing.T) {
			cmd := hostShell(t, "-c", "mkdir d; echo kept > f; "+test.source)
			if got, status := outputOf(t, cmd); strings.ReplaceAll(got, cmd.Dir, "DIR") != test.want || status != test.status {
				t.Errorf("got %q and status %d, want %q and %d", got, status, test.want, test.status)
			}
		})
	}
}

func TestMvCrossesFileSystems(t *testing.T) {
	other, err := os.MkdirTemp("/dev/shm", "lagom")
	if err != nil {
		t.Skip(err)
	}
	defer os.RemoveAll(other)
	cmd := hostShell(t, "-c", `mkdir -p d/e; echo a > d/e/f; ln -s e d/l; touch -d 2001-02-03T04:05:06Z d/e/f; chmod 640 d/e/f
		mv d $1; ls; ls -a $1; ls -l $1/d/l/f; mkdir p; mkfifo p/q; mv p $1; ls p; ls -a $1`, "shell", other)
	var here, there syscall.Stat_t
	if syscall.Stat(cmd.Dir, &here) != nil || syscall.Stat(other, &there) != nil || here.Dev == there.Dev {
		t.Skip("the host has no second file system")
	}
	cmd.Env = append(cmd.Env, "TZ=UTC")
	want := "d\n-rw-r----- 2 2001-02-03 04:05:06 " + other + "/d/l/f\nmv: p/q: unsupported file mode prw-r--r--\nq\nd\n"
	defer syscall.Umask(syscall.Umask(0o022))
	if got, _ := outputOf(t, cmd); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
