package image

import "fmt"

// redirectPanics writes a jump to one of the kernel's handlers, which are in
// the package named pkg, over the start of each panic function that the kernel
// can reach. A jump disturbs no register and no stack, so the handler gets the
// arguments and appears in a backtrace as if the faulty code had called it.
func (g *graph) redirectPanics(pkg string) error {
	for _, f := range g.reached {
		r := f.rule()
		if r.treatment != redirected {
			continue
		}
		handler := g.symbolNamed(pkg + "." + r.handler)
		if handler == nil {
			return fmt.Errorf("the kernel can reach %s, but its handler %s.%s is not linked: something must refer to it", f.name, pkg, r.handler)
		}
		jump := amd64Jump(f.start, handler.start)
		if g.arch == ARM64 {
			jump = encode(arm64Branch(f.start, handler.start))
		}
		body := g.bytes(f.start, f.end)
		g.fill(body)
		copy(body, jump)
		if g.first(f).branch != handler.start {
			return g.unexpected(f.start, "no room for a jump")
		}
	}
	return nil
}
