package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"

	embedded "github.com/lagom-os/lagom"
	"github.com/lagom-os/lagom/image"
)

var versionCommand = command{
	name:    "version",
	summary: "name this build",
	details: `Version prints lagom's version, the Go release and the system that it was
built for, and a hash of the kernel's and the shell's source code within it.`,
	declare: func(*flag.FlagSet) action { return version },
}

func version(_ context.Context, _ builder, args []string) (int, error) {
	if len(args) > 0 {
		return 0, usagef("usage: lagom version")
	}
	snapshot, err := image.ReadSnapshot(embedded.Source)
	if err != nil {
		return 0, err
	}
	name := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		name = info.Main.Version // in a checkout, the go command makes one from the revision
	}
	fmt.Printf("lagom %s %s %s/%s source %s\n", name, runtime.Version(), runtime.GOOS, runtime.GOARCH, snapshot.Hash())
	if dir := os.Getenv(sourceVariable); dir != "" {
		fmt.Printf("%s replaces that source with %s\n", sourceVariable, dir)
	}
	return 0, nil
}
