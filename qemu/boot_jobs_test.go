//go:build boot

package qemu_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/Netflix/go-expect"

	"github.com/lagom-os/lagom/image"
)

var withPuppet = []string{"-cpus", "2", "-append", "selftest=off", "-add", "./testdata/jobs/puppet"}

// piped runs lagom with a puppet to start, and the given input.
func piped(t *testing.T, arch image.Arch, input string, args ...string) outcome {
	t.Helper()
	cmd := lagomRun(t, arch, slices.Concat(withPuppet, args)...)
	cmd.Stdin = strings.NewReader(input)
	return finish(t, cmd)
}

const (
	ctrlD, ctrlZ = "\x04", "\x1a"
	shellPrompt  = `lagom> $`
)

// A step is keys to type, and a pattern for what must follow. In both, PID stands
// for what the last pattern with a group captured.
type step struct{ name, keys, want string }

func TestBootControlsJobsAtATerminal(t *testing.T) {
	const prompt = shellPrompt
	// inPS matches a report of ps in which a program's first thread has a state.
	inPS := func(pid, state string) string {
		return fmt.Sprintf(`\n *%s +%[1]s +puppet +%s (?s:.*)`, pid, state) + prompt
	}
	atATerminal(t, []step{
		{"the boot", "", prompt},
		{"completing a program", "pupp\tcat\r", `reading\s+`},
		{"echo and erasing", "ax\x7fb\r", `ax\x08 \x08b\s+read "ab\\n"\s+`},
		{"Ctrl-Z", "lost" + ctrlZ, `\^Z\s+\[1\] Stopped  puppet cat\s+` + prompt},
		{"jobs", "jobs\r", `%1 +(\d+) +Stopped +puppet cat\s+` + prompt},
		{"T in ps", "ps -L 10\r", inPS("PID", "T")},
		{"bg", "bg\r", `\[1\] Running  puppet cat\s+` + prompt},
		{"S in ps", "ps -L 200\r", inPS("PID", "S")},
		{"fg", "fg\ragain\r", `read "again\\n"\s+`},
		{"Ctrl-D", ctrlD, `end of input\s+` + prompt},

		{"a busy program", "puppet burn hot\r", `\nhot\s+`},
		{"Ctrl-Z on it", ctrlZ, `Stopped  puppet burn hot\s+` + prompt},
		{"kill -CONT, and R in ps", "kill -CONT %1; sched nice -a %1 7; ps -L 50\r", `\n *\d+ +\d+ +puppet +R +OTHER +7 (?s:.*)` + prompt},
		{"kill -STOP", "kill -STOP %1\r", `\[1\] Stopped  puppet burn hot\s+` + prompt},
		{"kill -9", "kill -9 %1\r", `\[1\] Killed by SIGKILL  puppet burn hot\s+` + prompt},

		{"a child that nobody waits for", "puppet neglect; poweroff 1\r", `neglecting (\d+)\s+`},
		{"Ctrl-C", ctrlC, `\^C\s+` + prompt},
		{"its parent's end frees it", "sched nice PID 0\r", `no task has the id(?s:.*)` + prompt},
		{"another", "puppet neglect &\r", `neglecting (\d+)\s+`},
		{"Z in ps", "ps -L 10; kill %1\r", inPS("PID", "Z")},

		{"a program that handles signals", "puppet stubborn\r", `reading\s+`},
		{"Ctrl-C is its own", ctrlC, `caught interrupt\s+`},
		{"it still has the console", "more\r", `read "more\\n"\s+`},
		{"Ctrl-Z stops even that", ctrlZ, `Stopped  puppet stubborn\s+` + prompt},
		{"kill ends it though stopped", "kill %%\r", `Killed by SIGTERM  puppet stubborn\s+` + prompt},

		{"a paste", "puppet exit 3\rpuppet show $?\rpuppet ask\rAda\rjobs\r", `args \["3"\](?s:.*)got "Ada\\n"(?s:.*)COMMAND\s+` + prompt},
		{"poweroff", "poweroff 7\r", `\n`},
	})
}

// atATerminal takes the steps at a shell with a puppet. They must end it with status 7.
func atATerminal(t *testing.T, steps []step) {
	eachArch(t, func(t *testing.T, arch image.Arch) {
		var screen bytes.Buffer
		console, err := expect.NewConsole(expect.WithStdout(&screen), expect.WithDefaultTimeout(bootTimeout))
		check(t, err)
		defer console.Close()
		piped(t, arch, "").succeeds() // so that building is no part of the first step's time
		cmd := lagomRun(t, arch, withPuppet...)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = console.Tty(), console.Tty(), console.Tty()
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
		check(t, cmd.Start())
		t.Cleanup(func() {
			cmd.Wait() // if the test ended early, its context has killed lagom
			if t.Failed() {
				t.Logf("the screen:\n%s", &screen)
			}
		})

		pid := ""
		for _, step := range steps {
			_, err := console.Send(strings.ReplaceAll(step.keys, "PID", pid))
			check(t, err)
			want := regexp.MustCompile(strings.ReplaceAll(step.want, "PID", pid))
			got, err := console.Expect(expect.Regexp(want))
			if err != nil {
				t.Fatalf("%s: after the keys %q came %q; want %#q: %v", step.name, step.keys, got, want, err)
			}
			if groups := want.FindStringSubmatch(got); len(groups) > 1 {
				pid = groups[1]
			}
		}
		if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 7 {
			t.Errorf("lagom ended with %v, want status 7", err)
		}
	})
}

func TestBootPipedScriptLosesNoLineToAProgram(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		o := piped(t, arch, "puppet exit 3\npuppet ask\nAda\npuppet stop\nfg\none\ntwo").succeeds()
		_, got, _ := strings.Cut(o.stdout, "lagom> ")
		want := `puppet exit 3
lagom> puppet ask
got "Ada\n", <nil>
lagom> puppet stop
lagom> fg
puppet stop
reading
read "one\n"
read "two"
end of input
lagom> ` + "\n"
		if got != want {
			t.Errorf("want the transcript\n%s", want)
		}
	})
}

func TestBootScriptGivesItsInputToTheForeground(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		o := piped(t, arch, "a\r\x03\x1a\n", "-env", "X=1", "-c", `puppet ask & wait $!; puppet ask; puppet exit 3; X=2 /bin/puppet show $? 'a b'`).exits(3)
		want := `got "", EOF
got "a\r\x03\x1a\n", <nil>
args ["3" "a b"], X=2, 2 CPUs
`
		if o.stdout != want || o.stderr != "" {
			t.Errorf("want nothing on stderr, and on stdout\n%s", want)
		}
	})
}

func TestBootScriptPassesOnSIGINT(t *testing.T) {
	eachArch(t, func(t *testing.T, arch image.Arch) {
		cmd := lagomRun(t, arch, slices.Concat(withPuppet, []string{"-c", "puppet burn hot; poweroff 1"})...)
		stdout, err := cmd.StdoutPipe()
		check(t, err)
		check(t, cmd.Start())
		_, err = stdout.Read(make([]byte, len("hot\n")))
		check(t, err)
		check(t, cmd.Process.Signal(syscall.SIGINT))
		if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 130 {
			t.Errorf("lagom ended with %v, want status 130", err)
		}
	})
}

func TestBootShellOutlivesCrashes(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		const commands = "puppet panic; puppet show $?; puppet fault; puppet show $?; puppet hog; puppet show $?; poweroff 7"
		o := piped(t, arch, "", "-mem", "64M", "-c", commands).exits(7)
		wantMatch(t, o.stdout, `\Aargs \["2"\].*\nargs \["139"\].*\nargs \["137"\].*\n\z`)
		wantMatch(t, o.stderr,
			`^panic: on purpose$`,
			`^lagom: puppet \(pid \d+\) was ended: .*address (0x)?0, .*\n\[1\] Killed by SIGSEGV  puppet fault$`,
			`^lagom: puppet \(pid \d+\) was ended: out of memory.*\n\[1\] Killed by SIGKILL  puppet hog$`,
		)
	})
}

// The program churn reads the machine's figures around 200 starts of its own,
// and around a shell that makes 400 more. Those must match to the byte. What the
// shell holds on to while it lives is judged by its own reports.
func TestLongStartsAndExitsLeaveNothingBehind(t *testing.T) {
	const (
		brief  = "puppet sleep &\nkill -9 $!\n"
		report = "ps -L -json 1\nfree -json\n"
		starts = 200
	)
	ten := "puppet sleep &\npuppet exit 0 &\npuppet exit 3\nwait $!\nkill -9 %1\n" + strings.Repeat(brief, 7)
	// The first starts bring the shell's heap to its full size.
	input := report + ten + strings.Repeat(brief, starts-10) + report + strings.Repeat(ten, starts/10) + report
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		o := piped(t, arch, input, "-timeout", (3 * bootTimeout).String(), "-add", "../shell", "./testdata/jobs/churn").succeeds()
		if killed := strings.Count(o.stderr, "Killed by SIGKILL"); killed != starts-2+starts*8/10 {
			t.Errorf("the shell told of %d kills", killed)
		}

		type reading struct {
			Free  uint64 `json:"machine_free"`
			Tasks int    `json:"machine_tasks"`
		}
		machine := rows[reading](t, o.stdout, "machine_free")
		if machine[1] != machine[0] || machine[2] != machine[0] {
			t.Errorf("the machine had %+v, then %+v after churn's starts, then %+v after the shell", machine[0], machine[1], machine[2])
		}

		reports := strings.Split(o.stdout, "lagom> ps")[2:] // after the warm-up
		var free, threads [2]int
		for i := range free {
			free[i] = rows[struct {
				Free int `json:"free_bytes"`
			}](t, reports[i], "free_bytes")[0].Free
			tasks := rows[psRow](t, reports[i], "cpu_percent")
			others := slices.DeleteFunc(slices.Clone(tasks), func(r psRow) bool { return r.Name == "shell" })
			if threads[i] = len(tasks) - len(others); len(others) != machine[0].Tasks {
				t.Errorf("beside the shell there are the tasks %v, want %d", others, machine[0].Tasks)
			}
		}
		t.Logf("the machine: %+v; the shell grew by %d bytes, and from %d threads to %d", machine[0], free[0]-free[1], threads[0], threads[1])
		// The Go runtime keeps the threads and pages that it has once needed. The
		// least that the kernel could hold for each start is a page.
		const page, spareThreads = 4096, 3
		if free[0]-free[1] >= starts*page || threads[1]-threads[0] > spareThreads {
			t.Error("the shell grows with each start")
		}
	})
}

func TestBootShellPassesASignalOnToItsJobs(t *testing.T) {
	bothAtOnce(t, func(t *testing.T, arch image.Arch) {
		cmd := lagomRun(t, arch, append(withPuppet, "-c", "puppet tidy; puppet show later")...)
		stdout, err := cmd.StdoutPipe()
		check(t, err)
		check(t, cmd.Start())
		lines := bufio.NewReader(stdout)
		_, err = lines.ReadString('\n')
		check(t, err)
		check(t, cmd.Process.Signal(syscall.SIGTERM))
		rest, err := io.ReadAll(lines)
		check(t, err)
		if err := cmd.Wait(); string(rest) != "tidied up after terminated\n" || cmd.ProcessState.ExitCode() != 128+15 {
			t.Errorf("got %q and %v, want only the handler's line, and status 143", rest, err)
		}
	})
}
