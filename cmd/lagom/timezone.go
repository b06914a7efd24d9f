package main

import (
	"fmt"
	"io"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"

	"github.com/lagom-os/lagom/image"
)

// withTimeZones adds a database of zones to the user's files, and the zone that
// TZ names in env if only the host has it. A file of the user's is never replaced.
func withTimeZones(files, zones []image.File, env []string, warnings io.Writer) ([]image.File, error) {
	taken := map[string]bool{}
	for _, f := range files {
		taken[f.Path] = true
	}
	for _, zone := range zones {
		if !taken[zone.Path] {
			taken[zone.Path] = true
			files = append(files, zone)
		}
	}

	tz := lookUp(env, "TZ")
	name := strings.TrimPrefix(tz, ":")
	file := path.Join(image.ZoneDir, name)
	if path.IsAbs(name) {
		file = path.Clean(name)
	}
	if name == "" || name == "UTC" || taken[file] && !isDirIn(files, file) {
		return files, nil
	}
	switch data, err := readZone(file); {
	case err == nil:
		return append(files, image.File{Path: file, Mode: 0o644, Data: data}), nil
	case path.IsAbs(name):
		return nil, usagef("TZ=%s: %w", tz, err)
	case posixRule.MatchString(name): // a program in C would understand it
		fmt.Fprintf(warnings, "lagom: Go reads no rule such as TZ=%s, and uses UTC; name a zone, such as Europe/Stockholm\n", tz)
		return files, nil
	}
	return nil, usagef("TZ=%s: there is no such time zone; %s", tz, suggestZone(name, zones))
}

// posixRule matches the start of a TZ that spells out an offset, such as CET-1CEST.
var posixRule = regexp.MustCompile(`^([A-Za-z]{3,}|<[^>]+>)[-+]?\d`)

func isDirIn(files []image.File, path string) bool {
	return slices.ContainsFunc(files, func(f image.File) bool { return f.Path == path && f.Mode.IsDir() })
}

// readZone returns the content of a host file, if that is a time zone.
func readZone(file string) ([]byte, error) {
	const largest = 1 << 20
	info, err := os.Stat(file)
	if err != nil {
		return nil, err
	}
	if info.Mode().IsRegular() && info.Size() <= largest {
		data, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		if _, err := time.LoadLocationFromTZData(file, data); err == nil {
			return data, nil
		}
	}
	return nil, fmt.Errorf("%s is not a time zone file", file)
}

// suggestZone names the zone that is spelt nearly like name, or whose city is.
func suggestZone(name string, zones []image.File) string {
	const mostTypos = 2
	name = strings.ToLower(name)
	advice, fewest := "name one such as Europe/Stockholm", min(mostTypos, len(name)/4)+1
	for _, f := range zones {
		zone := strings.TrimPrefix(f.Path, image.ZoneDir+"/")
		lower := strings.ToLower(zone)
		if typos := min(levenshtein.ComputeDistance(name, lower), levenshtein.ComputeDistance(name, path.Base(lower))); typos < fewest {
			advice, fewest = "did you mean "+zone+"?", typos
		}
	}
	return advice
}
