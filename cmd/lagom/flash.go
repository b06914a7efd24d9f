package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/lagom-os/lagom/cmd/lagom/internal/flash"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

var flashCommand = command{
	name:      "flash",
	arguments: "[-y] [-built-in] IMAGE DEVICE",
	summary:   "write an image to a USB stick or a card",
	details: `Flash writes IMAGE, from "lagom image", to the whole disk DEVICE, such as /dev/sdb
or /dev/disk4, and reads it back to compare. What DEVICE held is lost.

It first shows the disk's model and size, and asks. It refuses an image that is
cut short or is not Lagom's, a partition, and a disk that holds the running
system, is mounted or otherwise in use, is too small, or is built into the
computer. DEVICE may also be an existing file.`,
	order: flagsAnywhere,
	declare: func(flags *flag.FlagSet) action {
		agreed := flags.Bool("y", false, "do not ask; the refusals still hold")
		builtIn := flags.Bool("built-in", false, "allow one of this computer's own disks, if it is not in use")
		return func(ctx context.Context, _ builder, args []string) (int, error) {
			if len(args) != 2 {
				return 0, usagef("usage: lagom flash [-y] [-built-in] IMAGE DEVICE")
			}
			return 0, flashImage(ctx, flash.Request{Image: args[0], Device: args[1], BuiltIn: *builtIn}, *agreed)
		}
	},
}

func flashImage(ctx context.Context, r flash.Request, agreed bool) error {
	ctx, stop := cancelOn(ctx, os.Interrupt)
	defer stop()
	job, err := flash.Prepare(r)
	if err != nil {
		return err
	}
	defer job.Close()

	image, device := r.Image, r.Device
	fmt.Fprintf(os.Stderr, "Image:  %s, %s\nDevice: %s, %s, %s\n",
		image, humanize.Bytes(uint64(job.Size)), device, job.Disk.Model, humanize.Bytes(uint64(job.Disk.Size)))
	if job.Disk.BuiltIn {
		fmt.Fprintln(os.Stderr, "The device is one of this computer's own disks.")
	}
	if !agreed {
		if err := confirm(ctx, fmt.Sprintf("Everything on %s will be lost. Write it?", device)); err != nil {
			return err
		}
	}
	if err := job.Write(ctx, progress("Writing  ", job.Size)); err != nil {
		fmt.Fprintf(os.Stderr, "\n%s is only partly written.\n", device)
		return err
	}
	if err := job.Verify(ctx, progress("Verifying", job.Size)); err != nil {
		fmt.Fprintf(os.Stderr, "\n%s is written, but not verified.\n", device)
		return err
	}
	fmt.Printf("%s is written and verified.\n", device)
	return nil
}

// confirm asks a question, and fails unless the answer is yes.
func confirm(ctx context.Context, question string) error {
	fmt.Fprint(os.Stderr, question, " [y/N] ")
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		answers <- line
	}()
	select {
	case <-ctx.Done():
		fmt.Fprintln(os.Stderr)
		return context.Cause(ctx)
	case line := <-answers:
		if !strings.HasSuffix(line, "\n") || !term.IsTerminal(int(os.Stdin.Fd())) {
			fmt.Fprintln(os.Stderr) // nothing has echoed one
		}
		if answer := strings.ToLower(strings.TrimSpace(line)); answer != "y" && answer != "yes" {
			return errors.New("nothing was written, since the answer was not yes")
		}
		return nil
	}
}

// progress returns a bar that counts the bytes written to it.
func progress(label string, size int64) io.Writer {
	return progressbar.NewOptions64(size,
		progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetDescription(label),
		progressbar.OptionShowBytes(true), progressbar.OptionSetWidth(30), progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionSetRenderBlankState(true), progressbar.OptionOnCompletion(func() { fmt.Fprintln(os.Stderr) }))
}
