package linux

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

// roles are what this program can do as a test's child, with the arguments that follow the role's name.
var roles = map[string]func(args []string) error{}

func TestMain(m *testing.M) {
	if len(os.Args) < 2 || roles[os.Args[1]] == nil {
		os.Exit(m.Run())
	}
	if err := roles[os.Args[1]](os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, os.Args[1:], err)
		os.Exit(1)
	}
}

func self() string {
	path, err := os.Executable()
	if err != nil {
		panic(err)
	}
	return path
}

// A child is this program again, in a role.
type child struct {
	*exec.Cmd
	t      *testing.T
	input  io.WriteCloser
	output *bufio.Reader
}

// startChild starts one that leads a process group, which is killed when the test ends.
func startChild(t *testing.T, role string, args ...string) child {
	t.Helper()
	cmd := exec.Command(self(), append([]string{role}, args...)...)
	cmd.Stderr, cmd.SysProcAttr = os.Stderr, &syscall.SysProcAttr{Setpgid: true}
	input, err := cmd.StdinPipe()
	check(t, err)
	output, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() {
		if cmd.ProcessState == nil {
			syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
			cmd.Wait()
		}
	})
	return child{cmd, t, input, bufio.NewReader(output)}
}

func (c child) line() string {
	c.t.Helper()
	line, err := c.output.ReadString('\n')
	check(c.t, err)
	return strings.TrimSuffix(line, "\n")
}

func (c child) says(want string) {
	c.t.Helper()
	if got := c.line(); got != want {
		c.t.Fatalf("the child says %q, want %q", got, want)
	}
}

// finish ends the child's input, and wants it to succeed.
func (c child) finish() {
	c.t.Helper()
	c.input.Close()
	check(c.t, c.Wait())
}

// linger has a child say that it is ready, and wait for its input to end.
func linger() error {
	fmt.Println("ready")
	_, err := io.Copy(io.Discard, os.Stdin)
	return err
}
