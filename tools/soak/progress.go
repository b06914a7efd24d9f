package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lagom-os/lagom/image"
	"github.com/lagom-os/lagom/internal/output"
)

const progressVersion = 1

// progress is what has passed so far on one architecture.
type progress struct {
	Version  int
	Subject  string // the digest of what was tested
	Boots    int
	Slices   int
	Tortured time.Duration // in those slices
	Done     counts

	file *output.File
}

var progressOutput = output.Kind{Name: "a soak's progress", Recognize: output.Beginning(`\{\s*"Version": \d+,\s*"Subject": `)}

// counts says how often the torture has done each operation.
type counts map[string]int

func (c counts) add(more counts) {
	for name, n := range more {
		c[name] += n
	}
}

func (c counts) String() string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(c)) {
		parts = append(parts, fmt.Sprintf("%s %d", name, c[name]))
	}
	return strings.Join(parts, ", ")
}

// loadProgress returns what is saved in dir, or none if that was of another subject.
func loadProgress(dir string, arch image.Arch, subject string) (*progress, error) {
	path := filepath.Join(dir, "soak-"+string(arch)+".json")
	p, err := readProgress(path, arch, subject)
	if err == nil {
		p.file, err = output.Check(path, progressOutput)
	}
	return p, err
}

func readProgress(path string, arch image.Arch, subject string) (*progress, error) {
	fresh := &progress{Version: progressVersion, Subject: subject, Done: counts{}}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(data) == 0 {
		return fresh, nil
	} else if err != nil {
		return nil, err
	}
	saved := &progress{}
	switch err := json.Unmarshal(data, saved); {
	case err != nil:
		return nil, fmt.Errorf("%s is damaged; remove it to start afresh: %w", path, err)
	case saved.Version != progressVersion:
		return nil, fmt.Errorf("%s has version %d, and this soak reads %d; remove it to start afresh", path, saved.Version, progressVersion)
	case saved.Subject != subject:
		fmt.Printf("%s: the source has changed since %s was saved, so the soak starts afresh\n", arch, path)
		return fresh, nil
	}
	fresh.Done.add(saved.Done)
	saved.Done = fresh.Done
	return saved, nil
}

// next returns the trial that comes next, if the amounts call for one.
func (p *progress) next(boots int, torture time.Duration) (t trial, more bool) {
	if p.Boots < boots {
		return trial{seed(1 + p.Boots), burst}, true
	}
	return trial{firstSlice + seed(p.Slices), min(slice, torture-p.Tortured)}, p.Tortured < torture
}

// record saves that t has passed. An interrupt leaves the old file or the new.
func (p *progress) record(t trial, done counts) error {
	if t.seed < firstSlice {
		p.Boots++
	} else {
		p.Slices, p.Tortured = p.Slices+1, p.Tortured+t.length
	}
	p.Done.add(done)
	data, err := json.MarshalIndent(p, "", "\t")
	if err != nil {
		return err
	}
	return p.file.WriteBytes(context.Background(), append(data, '\n'))
}
