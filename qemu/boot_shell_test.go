//go:build boot

package qemu_test

import (
	"fmt"
	"testing"

	"github.com/lagom-os/lagom/image"
)

// The host's tests of package shell compare the language with sh's. These show that the kernel carries it.

func TestBootShellHasPipesAndFiles(t *testing.T) {
	const commands = `
		mkdir -p /tmp/t/d/e; cd /tmp/t; pwd
		printf '%s\n' c a ab | grep a | tee d/e/f | wc -l
		echo more >> d/e/f; ln -s e d/l; cp -r d c; mv c /dev/shm; mv /dev/shm/c ~/c; cat < ~/c/l/f
		n='a, é'; puppet show $(head -1 d/*/f | wc -l) > "$n"; cat a*
		mkfifo p; puppet ask < p & echo by FIFO > p; wait
		cat /dev/zero | head -c 100000 | wc -c
		for i in 1 2; do (cd d; echo $i $PWD); done | tail -1
		puppet ask <<END
$((6 * 7))
END
		rm -r d p a*; ls . /dev/shm
		echo lost > /bin/f || cler || poweroff 7`
	const want = `/tmp/t
2
a
ab
more
args ["5"], X=, 2 CPUs
got "by FIFO\n", <nil>
100000
2 /tmp/t/d
got "42\n", <nil>
.:

/dev/shm:
`
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		o := piped(t, arch, "", "-mem", "64M", "-c", commands).exits(7)
		if o.stdout != want {
			t.Errorf("want on stdout\n%s", want)
		}
		wantMatch(t, o.stderr, `\Alagom: shell .*-share.*\nshell: /bin/f: read-only file system.*\nshell: unknown command "cler"; did you mean "clear"\?\n\z`)
	})
}

func TestBootJobControlReachesAJobsChildren(t *testing.T) {
	const prompt = shellPrompt
	// awaitState returns once the child is in a state.
	awaitState := func(state string) string {
		return fmt.Sprintf(`until grep -q ') %s ' /proc/PID/stat; do :; done; echo "it is" so`+"\r", state)
	}
	steps := []step{{"the boot", "", prompt}}
	for _, job := range []string{"puppet parent wait", "(puppet parent wait; :)", "puppet parent wait | cat >&2"} {
		steps = append(steps, []step{
			{job, job + "\r", `waiting as (\d+)\s+`},
			{"Ctrl-Z", ctrlZ, `Stopped (?s:.*)` + prompt},
			{"the child stops", awaitState("T"), `it is so\s+` + prompt},
			{"bg", "bg; " + awaitState("S"), `it is so\s+` + prompt},
			{"kill -STOP", "kill -STOP %1; " + awaitState("T"), `it is so(?s:.*)` + prompt},
			{"fg", "fg\r", `\n\(?puppet parent.*\n`},
			{"Ctrl-C", ctrlC, prompt},
		}...)
	}
	for _, job := range []string{"puppet parent wait", "(puppet parent wait; :)"} {
		steps = append(steps, []step{
			{job, job + "\r", `waiting as \d+\s+`},
			{"Ctrl-C", ctrlC, `the child: signal: interrupt(?s:.*)` + prompt},
			{"in the background", job + " &\r", `waiting as \d+\s+`},
			{"kill", "kill %1; wait\r", `the child: signal: terminated(?s:.*)` + prompt},
		}...)
	}
	atATerminal(t, append(steps, step{"poweroff", "poweroff 7\r", `\n`}))
}

func TestBootShellOutlivesAFullTmp(t *testing.T) {
	// The writer is still at work, and takes whatever is freed, until it is killed.
	const commands = `
		mkdir /tmp/t; cd /tmp/t; cat /dev/zero > zeros; echo $?
		while :; do cat /dev/zero >> more; done 2> /dev/null &
		echo lost > f; puppet hog; kill %1; wait
		rm *; echo kept > f; cat f; ls; poweroff 7`
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		o := piped(t, arch, "", "-mem", "64M", "-c", commands).exits(7)
		wantMatch(t, o.stdout, `\A1\nkept\nf\n\z`)
		wantMatch(t, o.stderr, `^cat: writing the output: no space left on device$`, `^(echo|shell: f): no space left on device$`, `Killed by SIGKILL  puppet hog$`)
	})
}

func TestBootShellOutlivesEndlessExecs(t *testing.T) {
	// Memory runs out first, whether the children sleep or breed too, and all the sooner with /tmp full.
	// What finds it gone is a start, which is refused, or a page fault, which ends the program.
	const commands = `
		puppet breed sleep; echo $?
		cat /dev/zero > /tmp/zeros
		puppet breed breed sleep > /dev/null; echo $?
		puppet breed exit 0 & sleep 1; kill %1; wait
		rm /tmp/zeros && ls -d /proc/[0-9]*; poweroff 7`
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		o := piped(t, arch, "", "-mem", "64M", "-c", commands).exits(7)
		wantMatch(t, o.stdout, `\A(refused: fork/exec /bin/puppet: cannot allocate memory\n)?137\n137\n/proc/1\n\z`)
		wantMatch(t, o.stderr, `^lagom: puppet \(pid \d+\) was ended: out of memory`)
	})
}
