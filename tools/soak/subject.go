package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lagom-os/lagom/image"
	"github.com/lagom-os/lagom/internal/abi"
	"github.com/lagom-os/lagom/internal/output"
	"github.com/lagom-os/lagom/qemu"
)

// A subject is what is soaked: it is built once, and packed for each boot.
type subject struct {
	arch    image.Arch
	kernel  *image.Kernel
	torture []byte
	server  []byte
	digest  string
	dir     string // for the logs of failures

	patience time.Duration // with a boot, beyond its torture
}

func buildSubject(ctx context.Context, arch image.Arch, dir string, patience time.Duration) (s *subject, err error) {
	s = &subject{arch: arch, dir: dir, patience: patience}
	source := image.Source{Dir: "."}
	if s.kernel, err = source.Kernel(ctx, arch, "checks"); err != nil {
		return nil, err
	}
	if s.torture, err = source.Program(ctx, arch, "./tools/soak/torture"); err != nil {
		return nil, err
	}
	if s.server, err = source.Program(ctx, arch, "./tools/soak/server"); err != nil {
		return nil, err
	}
	digest := sha256.New()
	digest.Write(s.server)
	if err := s.pack(digest, trial{}); err != nil {
		return nil, err
	}
	for t := range seed(100) { // so that a change in what seeds choose counts too
		fmt.Fprintln(digest, t.machine(arch).Command())
	}
	s.digest = fmt.Sprintf("%x", digest.Sum(nil))
	return s, os.MkdirAll(dir, 0o777)
}

func (s *subject) pack(w io.Writer, t trial) error {
	const path = "/bin/torture"
	first := abi.Command{Dir: "/", Path: path, Args: []string{path, fmt.Sprint(t.seed), t.length.String()}, Affinity: abi.AnyCPU}
	files := []image.File{{Path: path, Mode: 0o755, Data: s.torture}}
	if t.seed.isServed(s.arch) {
		files = append(files, image.File{Path: "/bin/server", Mode: 0o755, Data: s.server})
	}
	if t.seed.machine(s.arch).NeedsSwaps() {
		files = image.SwapStoreReleasesIn(files)
	}
	if t.seed.hasShare(s.arch) {
		return s.kernel.Pack(w, first, files, abi.Share{Path: "/share"})
	}
	return s.kernel.Pack(w, first, files)
}

// No log takes the place of another, which is the only record of its failure.
var logOutput = output.Kind{Name: "empty", Recognize: func(*io.SectionReader) bool { return false }}

// try boots a trial and prints a line about it. An error says how to replay it.
func (s *subject) try(ctx context.Context, t trial) (counts, error) {
	m, start := t.seed.machine(s.arch), time.Now()
	about := fmt.Sprintf("seed %d (-cpus %d -mem %v %s)", t.seed, m.CPUs, m.Memory, strings.Join(slices.Concat(m.BootLine[1:], m.Extra), " "))
	var log transcript
	done, err := s.boot(ctx, m, t, &log)
	if err == nil {
		fmt.Printf("%s: %s: %d bouts in %.1f s\n", s.arch, about, done["bouts"], time.Since(start).Seconds())
	}
	if err == nil || ctx.Err() != nil {
		return done, err
	}
	path := filepath.Join(s.dir, fmt.Sprintf("soak-%s-%d-%s.log", s.arch, t.seed, start.Format("20060102-150405")))
	report := fmt.Sprintf("%s failed: %v\nreplay it with: go run ./tools/soak -arch %s -seed %d -for %v\n"+
		"That repeats the machine and each thread's choices but not their timing, so it may take many tries.", about, err, s.arch, t.seed, t.length)
	file, err := output.Check(path, logOutput)
	if err == nil {
		err = file.WriteBytes(context.Background(), []byte(log.String()+report+"\n"))
	}
	if err != nil {
		return nil, fmt.Errorf("%s\nits log could not be kept: %w\n%s", report, err, &log)
	}
	return nil, fmt.Errorf("%s\nits log is %s", report, path)
}

func (s *subject) boot(ctx context.Context, m qemu.Machine, t trial, log *transcript) (counts, error) {
	file, err := os.CreateTemp("", "lagom-soak-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(s.pack(file, t), file.Close()); err != nil {
		return nil, err
	}
	m.Image, m.Kernel = file.Name(), s.kernel.ELF()
	if t.seed.hasShare(s.arch) {
		folder, err := os.MkdirTemp("", "lagom-soak-")
		if err != nil {
			return nil, err
		}
		defer os.RemoveAll(folder)
		m.Shares = []qemu.Share{{Path: folder}}
	}
	var stdout bytes.Buffer
	// Under -icount the machine's clock may be far slower than the host's.
	session := qemu.Session{Stdout: &stdout, Stderr: log, Log: log, QEMULog: log, Timeout: s.patience + 10*t.length}
	var status, exchanges int
	if t.seed.isServed(s.arch) {
		status, exchanges, err = runLoaded(ctx, m, session)
	} else {
		status, err = m.Run(ctx, session)
	}
	if err != nil {
		return nil, err
	}
	done, err := judge(status, log.String(), &stdout)
	if err == nil && exchanges > 0 {
		done["files served"] = exchanges
	}
	return done, err
}

var (
	complaint = regexp.MustCompile(`(?m)^(stall:|kernel panic:|torture:|--- FAIL).*`)
	stormRan  = regexp.MustCompile(`(?m)^--- (PASS|SKIP): TestWakeStorm`)
)

// judge returns what a boot that has ended did, or why it counts as failed.
func judge(status int, log string, stdout io.Reader) (counts, error) {
	switch line := complaint.FindString(log); {
	case line != "":
		return nil, errors.New(line)
	case status != 0:
		return nil, fmt.Errorf("the exit status is %d", status)
	case !stormRan.MatchString(log):
		return nil, errors.New("TestWakeStorm did not run")
	}
	total := counts{}
	for lines := json.NewDecoder(stdout); lines.More(); {
		var done counts
		if err := lines.Decode(&done); err != nil {
			return nil, fmt.Errorf("reading the torture's counts: %w", err)
		}
		total.add(done)
	}
	if total["bouts"] == 0 || total["rounds"] == 0 {
		return nil, errors.New("the torture did not finish a round")
	}
	return total, nil
}

// A transcript gathers what the machine and QEMU say, from several goroutines.
type transcript struct {
	lock sync.Mutex
	text strings.Builder
}

func (t *transcript) Write(p []byte) (int, error) {
	t.lock.Lock()
	defer t.lock.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.lock.Lock()
	defer t.lock.Unlock()
	return t.text.String()
}
