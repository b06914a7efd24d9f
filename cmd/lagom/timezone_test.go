package main

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lagom-os/lagom/image"
)

func TestTZFindsItsZoneOrSaysWhyNot(t *testing.T) {
	zones, err := image.TimeZones(t.Context())
	check(t, err)
	const stockholm = image.ZoneDir + "/Europe/Stockholm"
	find := func(files []image.File, path string) []byte {
		if i := slices.IndexFunc(files, func(f image.File) bool { return f.Path == path }); i >= 0 {
			return files[i].Data
		}
		return nil
	}
	host := makeTree(t, tree{"localtime": string(find(zones, stockholm)), "secret": "no zone", "pipe": "|"})
	for _, test := range []struct{ tz, packed, said string }{
		{"", stockholm, ""},
		{"Europe/Stockholm", stockholm, ""},
		{":" + stockholm, stockholm, ""},
		{":" + host + "/localtime", host + "/localtime", ""},
		{"CET-1CEST", stockholm, "uses UTC"},
		{"Europe/Stokholm", "", "no such time zone; did you mean Europe/Stockholm?"},
		{"stockholm", "", "did you mean Europe/Stockholm?"},
		{"Europe", "", "no such time zone"},
		{"Mars/Olympus_Mons", "", "no such time zone; name one such as"},
		{host + "/secret", "", "secret is not a time zone file"},
		{host + "/pipe", "", "pipe is not a time zone file"},
		{host + "/missing", "", "no such file or directory"},
	} {
		var said strings.Builder
		files, err := withTimeZones(nil, zones, []string{"TZ=" + test.tz}, &said)
		if err != nil {
			said.WriteString(err.Error())
		}
		if !strings.Contains(said.String(), test.said) || (said.Len() == 0) != (test.said == "") || (err == nil) != (test.packed != "") {
			t.Errorf("TZ=%s: got %q, want %q", test.tz, &said, test.said)
		}
		if test.packed == "" {
			continue
		}
		zone, err := time.LoadLocationFromTZData("", find(files, test.packed))
		check(t, err)
		if name, _ := time.Date(2024, time.July, 1, 0, 0, 0, 0, zone).Zone(); name != "CEST" {
			t.Errorf("TZ=%s: July is in %s", test.tz, name)
		}
	}

	own := []image.File{{Path: stockholm, Data: []byte("the user's")}}
	if files, err := withTimeZones(own, zones, nil, nil); err != nil || len(files) != len(zones) || string(find(files, stockholm)) != "the user's" {
		t.Errorf("with a zone of the user's: %d files for %d zones, %v", len(files), len(zones), err)
	}
}
