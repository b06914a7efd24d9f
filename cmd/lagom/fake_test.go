package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lagom-os/lagom/internal/abi"
)

// TestMain lets the test binary stand in for lagom and for QEMU, by the name it is run under.
func TestMain(m *testing.M) {
	switch filepath.Base(os.Args[0]) {
	case "lagom":
		os.Exit(lagom(fakeBuild, os.Args[1:]))
	case "qemu-system-x86_64", "qemu-system-aarch64":
		fakeQEMU(os.Args[1:])
		os.Exit(0)
	}
	// Under nohup, lagom would inherit an ignored SIGHUP. One that is caught is not inherited.
	if signal.Ignored(syscall.SIGHUP) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	os.Exit(m.Run())
}

// fakeBuild writes an image that is a description of its recipe.
func fakeBuild(ctx context.Context, r recipe, w io.Writer) (string, error) {
	switch strings.Join(r.tags, ",") {
	case "broken":
		return "", errors.New("syntax error")
	case "slow":
		fmt.Println("building")
		<-ctx.Done()
		return "", context.Cause(ctx)
	case "large":
		w.Write(make([]byte, 40<<20))
	}
	files, err := r.contents(ctx)
	if err != nil {
		return "", err
	}
	fmt.Fprintf(w, "%s %q %s in %s %q %q on %b\n", r.arch, r.tags, r.first.Path, r.first.Dir, r.first.Args, r.first.Env, r.first.Affinity)
	for _, f := range files {
		if f.Mode.Type() == fs.ModeSymlink {
			fmt.Fprintf(w, "%s -> %s\n", f.Path, f.Data)
		} else if !f.Mode.IsDir() {
			fmt.Fprintln(w, f.Path)
		}
	}
	for _, s := range r.shares {
		fmt.Fprintln(w, "share", shareFlag{s.Path, s.ReadOnly})
	}
	return "/cache/a kernel.elf", nil
}

const pidVariable = "FAKE_QEMU_PID_FILE"

func send(kind byte, status ...byte) { os.Stdout.Write(append([]byte{abi.Escape, kind}, status...)) }

func emit(stream abi.Stream, text string) {
	send(byte(stream))
	os.Stdout.Write(bytes.ReplaceAll([]byte(text), []byte{abi.Escape}, []byte{abi.Escape, abi.Escape}))
}

func hang() { time.Sleep(time.Minute) }

// fakeQEMU acts out the guest that the boot line's last word names.
func fakeQEMU(args []string) {
	os.WriteFile(os.Getenv(pidVariable), []byte(strconv.Itoa(os.Getpid())), 0o644)
	value := func(flag string) string { return args[slices.Index(args, flag)+1] }
	words := strings.Fields(value("-append"))
	guest, status, _ := strings.Cut(words[len(words)-1], "=")
	if slices.Contains(words, "slowtrace") { // -trace adds a word after it
		guest = "slowtrace"
	}
	image, err := os.ReadFile(value("-kernel"))
	if err != nil || guest == "refuse" {
		fmt.Fprintln(os.Stderr, "qemu: could not load the kernel")
		os.Exit(1)
	}
	fmt.Println("firmware")
	if guest == "firmware" {
		hang()
	}
	send(abi.FrameHello)
	emit(abi.KernelLog, "booting\n")
	switch guest {
	case "reset":
		return
	case "selftests":
		hang()
	case "panic":
		emit(abi.Fatal, "panic: oops\n")
		send(abi.FrameExit, abi.FatalStatus)
	case "exit":
		fmt.Fprintln(os.Stderr, "qemu: a warning")
		emit(abi.Stdout, "out\xfe\n")
		emit(abi.Stderr, "err\n")
		n, _ := strconv.Atoi(status)
		send(abi.FrameExit, byte(n))
	case "stayon":
		send(abi.FrameExit, 7)
		hang()
	case "deaf":
		send(abi.FrameGrant)
		emit(abi.Stdout, "ready\n")
		hang()
	case "flood":
		send(abi.FrameGrant)
		for {
			emit(abi.Stdout, "ready\n")
		}
	case "slowtrace": // the program ends on a signal, and its trace takes a while
		emit(abi.Stdout, "ready\n")
		io.CopyN(io.Discard, os.Stdin, 3)
		emit(abi.TraceDump, "@lagom1 begin\n")
		time.Sleep(3 * time.Second)
		send(abi.FrameExit, 5)
	case "cat":
		cat()
	default:
		line, _ := json.Marshal(args)
		emit(abi.Stdout, string(image))
		emit(abi.Stderr, string(line)+"\n")
		send(abi.FrameExit, 0)
	}
}

// cat copies its input to stdout, with a dot on stderr for each grant. It
// fails if the host sends more than was granted.
func cat() {
	in := bufio.NewReaderSize(os.Stdin, 1<<16)
	var pending []byte
	send(abi.FrameGrant)
	emit(abi.Stderr, "ready\n")
	for allowed := abi.GrantSize; ; {
		if in.Buffered() == 0 {
			emit(abi.Stdout, string(pending))
			pending = nil
			if allowed == 0 {
				emit(abi.Stderr, ".")
				send(abi.FrameGrant)
				allowed = abi.GrantSize
			}
		}
		b, err := in.ReadByte()
		if err != nil {
			return
		}
		if b == abi.Escape {
			b, _ = in.ReadByte()
			if b == abi.FrameSignal {
				b, _ = in.ReadByte()
				emit(abi.Stdout, fmt.Sprintln("signal", b))
				continue
			}
			if b == abi.FrameEOF {
				emit(abi.Stdout, string(pending))
				send(abi.FrameExit, 0)
				return
			}
		}
		if allowed--; allowed < 0 {
			emit(abi.Fatal, "input beyond the grants\n")
			send(abi.FrameExit, abi.FatalStatus)
			return
		}
		pending = append(pending, b)
	}
}
