package bench

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/lagom-os/lagom/cmd/internal/trial"
	"github.com/lagom-os/lagom/image"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/qemu"
)

// A Rig is what the measurements are made with.
type Rig struct {
	Machine qemu.Machine // its Arch, its Accel, and words for Lagom's boot line
	Kernel  *image.Kernel
	Guest   []byte                 // cmd/bench
	Others  map[trial.Child][]byte // the executables of the rows' Programs
	Linux   string                 // the path of a kernel, or ""
	Dir     string                 // for scratch files
}

// bootTimeout is many times what the longest boot takes on a busy host.
const bootTimeout = 40 * time.Minute

// machine returns a setup's, which is the same for both kernels.
func (r *Rig) machine(s setup) qemu.Machine {
	// With less memory, Linux does without transparent huge pages.
	m := qemu.Machine{Arch: r.Machine.Arch, Accel: r.Machine.Accel, CPUs: 2, Memory: 1024 * qemu.MiB}
	switch s {
	case starting:
		m.Memory = qemu.DefaultMemory
	case serving, loaded:
		m.CPUs = 1
	case servingCounted: // with sleep=off, an idle guest would time out before the host could answer
		m.Accel, m.CPUs, m.Extra = qemu.TCG, 1, []string{"-icount", "shift=0,sleep=on"}
	case stressed:
		m.Memory *= 2
		fallthrough
	case counted, countedSlow, plainFast, plainMedium, plainSlow, looped, loopedLoad:
		shift := map[setup]int{plainMedium: 1, plainSlow: 3, countedSlow: 3}[s] // an instruction takes 1<<shift ns
		m.Accel, m.CPUs, m.Extra = qemu.TCG, 1, []string{"-icount", fmt.Sprintf("shift=%d,sleep=off", shift)}
	case watched:
		// Slow CPUs get through lab's seconds of spinning sooner. These take 8 ns an instruction.
		// At twice that, a signal takes longer than the 100 µs after which Go sends the next.
		m.Accel, m.Extra = qemu.TCG, []string{"-icount", "shift=3,sleep=off"}
	}
	return m
}

// programFor returns an executable as m needs it, under either kernel.
func programFor(m qemu.Machine, program []byte) []byte {
	if m.NeedsSwaps() {
		return image.SwapStoreReleases(program)
	}
	return program
}

// guestFor returns the executable that has the trials among some arguments.
func (r *Rig) guestFor(args []string) []byte {
	if slices.ContainsFunc(args, func(arg string) bool { return trial.Name(arg).InService() }) {
		return r.Others[trial.Service]
	}
	return r.Guest
}

// programs returns the guest, at a path, and the children that its arguments call for.
func (r *Rig) programs(m qemu.Machine, path string, args []string) []image.File {
	files := []image.File{{Path: path, Mode: 0o755, Data: programFor(m, r.guestFor(args))}}
	for _, arg := range args {
		if child, needed := trial.Children[trial.Name(arg)]; needed {
			files = append(files, image.File{Path: child.Path, Mode: 0o755, Data: programFor(m, r.Others[child])})
		}
	}
	return files
}

// bootLagom runs the guest with some arguments, and calls greeted at its first line.
func (r *Rig) bootLagom(ctx context.Context, m qemu.Machine, args []string, greeted func(started time.Time)) (*transcript, error) {
	const path = "/bin/bench"
	var packed bytes.Buffer
	first := abi.Command{Dir: "/", Path: path, Args: append([]string{path}, args...), Affinity: abi.AnyCPU}
	pack := r.Kernel.Pack
	if m.LoadsDirectly() {
		pack = r.Kernel.PackDirect
	}
	if err := pack(&packed, first, r.programs(m, path, args)); err != nil {
		return nil, err
	}
	m.Image, m.BootLine = filepath.Join(r.Dir, "lagom.img"), append([]string{"selftest=off"}, r.Machine.BootLine...)
	if err := os.WriteFile(m.Image, packed.Bytes(), 0o666); err != nil {
		return nil, err
	}
	inputs := inputsFor(args)
	t := &transcript{started: time.Now(), onGreeted: greeted}
	stdin := bytes.NewReader(bytes.Join(inputs, nil))
	status, err := m.Run(ctx, qemu.Session{Stdin: stdin, Stdout: t, Stderr: t, Timeout: bootTimeout})
	if err == nil && status != 0 {
		err = fmt.Errorf("status %d", status)
	}
	return t, t.explain(cmp.Or(err, t.removeCopies(inputs)))
}

// inputsFor returns random bytes for each of the trials that copy their input.
func inputsFor(args []string) (inputs [][]byte) {
	random := rand.NewChaCha8([32]byte{})
	for _, arg := range args {
		if size := trial.InputSizes[trial.Name(arg)]; size > 0 {
			input := make([]byte, size)
			random.Read(input)
			inputs = append(inputs, input)
		}
	}
	return inputs
}

// removeCopies takes the inputs out of t, which must hold each of them whole.
func (t *transcript) removeCopies(inputs [][]byte) error {
	for _, input := range inputs {
		before, after, found := bytes.Cut(t.text, input)
		if !found {
			return errors.New("the machine's output is not a true copy of its input")
		}
		t.text = slices.Concat(before, after)
	}
	return nil
}

// A transcript is what a machine prints.
type transcript struct {
	started   time.Time
	greeted   time.Duration // after started; 0 until the guest's first line has begun
	text      []byte
	onGreeted func(started time.Time) // optional
}

func (t *transcript) Write(p []byte) (int, error) {
	t.text = append(t.text, p...)
	if t.greeted == 0 && bytes.Contains(t.text, []byte(trial.Greeting)) {
		t.greeted = time.Since(t.started)
		if t.onGreeted != nil {
			t.onGreeted(t.started)
		}
	}
	return len(p), nil
}

// explain adds to an error the last lines of text that are not the guest's results.
func (t *transcript) explain(err error) error {
	const most = 40
	lines := slices.DeleteFunc(strings.FieldsFunc(string(t.text), isLineEnd), func(line string) bool {
		return strings.HasPrefix(line, trial.ReportPrefix) || strings.HasPrefix(line, trial.Greeting) || !utf8.ValidString(line)
	})
	if err == nil || len(lines) == 0 {
		return err
	}
	return fmt.Errorf("%w\nThe machine said:\n  %s", err, strings.Join(lines[max(len(lines)-most, 0):], "\n  "))
}

func isLineEnd(r rune) bool { return r == '\n' || r == '\r' }

// An outcome is what one boot measured.
type outcome struct {
	kernel  string
	reports map[trial.Name]trial.Report
}

// outcome fails unless every one of the trials has its report.
func (t *transcript) outcome(trials []trial.Name) (outcome, error) {
	o := outcome{reports: map[trial.Name]trial.Report{}}
	for _, line := range strings.FieldsFunc(string(t.text), isLineEnd) {
		if _, kernel, greets := strings.Cut(line, trial.Greeting); greets {
			o.kernel = kernel
		}
		text, reports := strings.CutPrefix(line, trial.ReportPrefix)
		if !reports {
			continue
		}
		var report trial.Report
		if err := json.Unmarshal([]byte(text), &report); err != nil {
			return o, t.explain(fmt.Errorf("a report is garbled: %w", err))
		}
		if report.Trial == trial.Start {
			report.Value, report.Operations = float64(t.greeted), 1
		}
		o.reports[report.Trial] = report
	}
	if o.kernel == "" {
		return o, t.explain(errors.New("the machine stopped before the program's first line; the kernel may be damaged, or lack a serial driver"))
	}
	for _, name := range trials {
		if _, reported := o.reports[name]; !reported {
			return o, t.explain(fmt.Errorf("the machine stopped without a report of %s", name))
		}
	}
	return o, nil
}
