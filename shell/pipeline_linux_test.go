package main

import (
	"errors"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/lagom-os/lagom/shell/internal/interp"
)

// Each step is input for a prompt, and a pattern for the end of the output that follows. A
// pipe's Ctrl-C and Ctrl-Z are a terminal's. $ stands for the prompt.
func TestAPipelineIsOneJob(t *testing.T) {
	const ctrlC, ctrlZ = "\x03", "\x1a"
	interrupts := func(line string) []string {
		return []string{
			"mkfifo p; echo begun >&2; " + line + "; echo no\n", `\nbegun\n`,
			ctrlC, `\A(\^C\n)*$`,
			"echo $?; jobs\n", `\n130\nJOB.*\n$`,
			// Nothing is left with the FIFO open, to take this line.
			"echo a > p & sleep 0.05; cat p\n", `\na\n(.*Done.*\n)?$`,
		}
	}
	for name, steps := range map[string][]string{
		"Ctrl-C in an endless copy":    interrupts("cat /dev/zero > /dev/null"),
		"Ctrl-C in a pipeline":         interrupts("cat /dev/zero | cat | wc -c"),
		"Ctrl-C in a FIFO's reader":    interrupts("cat p"),
		"Ctrl-C in a redirection":      interrupts("cat < p"),
		"Ctrl-C in one for output":     interrupts("echo lost > p"),
		"Ctrl-C in a stage's":          interrupts("cat < p | cat"),
		"Ctrl-C in read":               interrupts("read x <> p"),
		"Ctrl-C in a full FIFO":        interrupts("while :; do echo lost; done 1<> p"),
		"Ctrl-C in a loop":             interrupts("while :; do :; done"),
		"Ctrl-C in a loop of commands": interrupts("while :; do cat /dev/null; done"),
		"Ctrl-C in a subshell's loop":  interrupts("while :; do cat /dev/null; done | cat"),
		"Ctrl-C in a substitution":     interrupts("echo no $(cat p; echo no >&2)"),
		"Ctrl-C in a nested subshell":  interrupts("( (cat p; echo no); echo no)"),
		"Ctrl-C in a loop of programs": interrupts("for i in 1 2; do cat p; done"),
		"Ctrl-Z, bg and fg": {
			"cat | (grep a; echo end)\nalpha\n", `\nalpha\n`,
			ctrlZ, `\[1\] Stopped  cat \| \(grep a; echo end\)\n$`,
			"jobs | grep -c Stopped; bg\n", `\n1\n\[1\] Running .*\n$`,
			"fg\nno\nbeta\n", `\nbeta\n`,
			ctrlZ, `Stopped.*\n$`,
			"kill %1; wait %1; echo $?\n", `Killed by SIGTERM.*\n143\n$`,
		},
		"a stop reaches a subshell's programs": {
			"(shell -c 'echo $$ > pid; echo begun; sleep 60'; echo no)\n", `\nbegun\n`,
			ctrlZ, `Stopped.*\n$`,
			"until grep -q ') T ' /proc/$(cat pid)/stat; do :; done; kill -9 %1\n", `Killed by SIGKILL.*\n$`,
		},
		"Ctrl-Z ends a loop": {
			"while :; do cat; done\na\n", `\na\n`,
			ctrlZ, `\A\^Z\n\[1\] Stopped  cat\n$`,
		},
		"$! is the last stage, and wait is for all": {
			"mkfifo p; cat p | sleep 60 &\n", `\n\[1\] \d+\n$`,
			"kill $!; jobs\n", `Running +cat p \| sleep 60\n$`,
			": > p; wait $!; echo $?\n", `Killed by SIGTERM.*\n143\n$`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			cmd := hostShell(t)
			keys, err := cmd.StdinPipe()
			screen, out, pipeErr := os.Pipe()
			cmd.Stdout, cmd.Stderr = out, out
			if err := errors.Join(err, pipeErr, cmd.Start(), out.Close(), screen.SetDeadline(time.Now().Add(hostTimeout))); err != nil {
				t.Fatal(err)
			}
			defer screen.Close()
			defer cmd.Wait()
			defer cmd.Cancel()
			for i := 0; i < len(steps); i += 2 {
				if steps[i] == ctrlC {
					time.Sleep(100 * time.Millisecond) // to be in the wait, though it must work sooner too
				}
				io.WriteString(keys, steps[i])
				pattern := steps[i+1]
				if before, ok := strings.CutSuffix(pattern, "$"); ok {
					pattern = before + interp.Prompt
				}
				var got []byte
				for want, b := regexp.MustCompile(pattern+`\z`), make([]byte, 1); !want.Match(got); got = append(got, b...) {
					if _, err := screen.Read(b); err != nil {
						t.Fatalf("after %q came %q and %v; want %#q", steps[i], got, err, want)
					}
				}
			}
		})
	}
}
