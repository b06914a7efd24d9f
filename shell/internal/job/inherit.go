package job

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/shell/internal/exit"
	"github.com/lagom-os/lagom/shell/internal/sys"
)

// A subshell is told of its parent's jobs, so that "jobs | wc" and "ps -p %1 | wc" work.

// Describe returns a job as Inherit takes it: a line of numbers, then the command. The
// numbers are the job's own and its pid, then stageNumbers for each stage.
func (t *Table) Describe(j *Job) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	numbers := fmt.Sprintf("%d %d", j.Number, j.PID)
	for _, s := range j.stages {
		isShell := 0
		if s.isShell {
			isShell = 1
		}
		numbers += fmt.Sprintf(" %d %d %d %d %d", s.pid, isShell, s.latest.Phase, uint8(s.latest.Code), uint8(s.latest.Signal))
	}
	return numbers + "\n" + j.Command
}

const jobNumbers, stageNumbers = 2, 5

// Inherit lists a job that the parent has described.
func (t *Table) Inherit(description string) error {
	line, command, _ := strings.Cut(description, "\n")
	var numbers []int
	for word := range strings.FieldsSeq(line) {
		n, err := strconv.Atoi(word)
		if err != nil {
			return err
		}
		numbers = append(numbers, n)
	}
	if len(numbers) < jobNumbers+stageNumbers {
		return fmt.Errorf("%q describes no job", description)
	}
	j := &Job{Number: numbers[0], PID: abi.TaskID(numbers[1]), Command: command, Inherited: true}
	for n := numbers[jobNumbers:]; len(n) >= stageNumbers; n = n[stageNumbers:] {
		latest := sys.WaitStatus{Phase: sys.Phase(n[2]), Code: exit.Status(n[3]), Signal: sys.Signal(n[4])}
		j.stages = append(j.stages, &stage{abi.TaskID(n[0]), n[1] != 0, latest})
	}
	j.State, j.Reported = j.latest(), j.latest()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.list = append(t.list, j)
	return nil
}

// CheckOwn refuses an inherited job, of whose changes only the parent hears.
func (j *Job) CheckOwn() error {
	if j.Inherited {
		return fmt.Errorf("%s is a job of the shell, and this is a subshell", j.Name())
	}
	return nil
}
