package image

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
)

// ZoneDir is where a program for Linux looks for a time zone, both for TZ and for time.LoadLocation.
const ZoneDir = "/usr/share/zoneinfo"

// ZoneArchive returns the path of the time zone database that comes with the user's Go.
func ZoneArchive(ctx context.Context) (string, error) {
	goPath, err := GoCommand()
	if err != nil {
		return "", err
	}
	root, err := exec.CommandContext(ctx, goPath, "env", "GOROOT").Output()
	if err != nil {
		return "", fmt.Errorf("go env GOROOT: %w", err)
	}
	return filepath.Join(strings.TrimSpace(string(root)), "lib", "time", "zoneinfo.zip"), nil
}

// TimeZones returns the zones in ZoneArchive as files in ZoneDir. It returns none
// for a Go that was packaged without them.
func TimeZones(ctx context.Context) ([]File, error) {
	name, err := ZoneArchive(ctx)
	if err != nil {
		return nil, err
	}
	zones, err := zip.OpenReader(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading the time zones in %s: %w", name, err)
	}
	defer zones.Close()
	var files []File
	for _, zone := range zones.File {
		if zone.Mode().IsDir() {
			continue
		}
		data, err := fs.ReadFile(zones, zone.Name)
		if err != nil {
			return nil, fmt.Errorf("reading the time zones in %s: %w", name, err)
		}
		files = append(files, File{Path: path.Join(ZoneDir, zone.Name), Mode: 0o644, Data: data})
	}
	return files, nil
}
