package fdt

import (
	"errors"

	"github.com/lagom-os/lagom/boot/internal/firmware"
)

var errDeep = errors.New("the device tree is more than 16 nodes deep")

// A node is a place in the tree, from which its properties can be read.
type node struct {
	name       string // with its unit address
	properties int    // an offset in the structure block
}

// A cursor visits the nodes in the order they are stored. It remembers the way
// from the root, because a node's addresses mean what its ancestors say.
type cursor struct {
	tree   tree
	offset int
	depth  int      // 1 at the root
	path   [16]node // path[depth-1] is the current node
	err    error    // why next stopped before the tree's end
}

// rewind puts c before the root.
func (c *cursor) rewind() { c.offset, c.depth = 0, 0 }

// next moves to the next node, if there is one.
func (c *cursor) next() bool {
	for {
		tok, next := c.tree.token(c.offset)
		switch {
		case tok.kind == beginNode && c.depth == len(c.path):
			c.err = errDeep
			return false
		case tok.kind == beginNode:
			c.path[c.depth] = node{tok.name, next}
			c.offset, c.depth = next, c.depth+1
			return true
		case tok.kind == endNode && c.depth > 0:
			c.depth--
		case tok.kind == endTree && c.depth == 0:
			return false
		case tok.kind != property && tok.kind != nop:
			c.err = errDamaged
			return false
		}
		c.offset = next
	}
}

// seekPath moves to the node with an absolute path.
func (c *cursor) seekPath(path string) bool {
	for c.rewind(); c.next(); {
		if c.pathIs(c.depth, path) {
			return true
		}
	}
	return false
}

// seekDevice moves to the first enabled node that is compatible with one of the models.
func (c *cursor) seekDevice(models []string) bool {
	for c.rewind(); c.next(); {
		if c.isDevice(models) {
			return true
		}
	}
	return false
}

// pathIs reports whether path names the ancestor at depth. It may leave out unit addresses.
func (c *cursor) pathIs(depth int, path string) bool {
	for _, n := range c.path[:depth] {
		var want string
		want, path, _ = cut(path, '/')
		if bare, _, _ := cut(n.name, '@'); want != n.name && want != bare {
			return false
		}
	}
	return path == ""
}

func (c *cursor) isChildOf(path string) bool { return c.pathIs(c.depth-1, path) }

func (c *cursor) isDevice(models []string) bool {
	compatible := c.property("compatible")
	for _, model := range models {
		if index(compatible, model) >= 0 {
			return c.enabled()
		}
	}
	return false
}

// enabled reports whether the node and all its ancestors are in working order.
func (c *cursor) enabled() bool {
	for depth := 1; depth <= c.depth; depth++ {
		status, _, _ := cut(view(c.propertyAt(depth, "status")), 0)
		if status != "" && status != "okay" && status != "ok" {
			return false
		}
	}
	return true
}

// propertyAt returns a property of the ancestor at depth, or nil if it has none of that name.
func (c *cursor) propertyAt(depth int, name string) []byte {
	if depth < 1 {
		return nil
	}
	for offset := c.path[depth-1].properties; ; {
		tok, next := c.tree.token(offset)
		if tok.isProperty(name) {
			return tok.value
		}
		if tok.kind != property && tok.kind != nop {
			return nil
		}
		offset = next
	}
}

func (c *cursor) property(name string) []byte { return c.propertyAt(c.depth, name) }

// text returns a property that is one string.
func (c *cursor) text(name string) string {
	text, _, _ := cut(view(c.property(name)), 0)
	return text
}

// index returns the place of want in a property that is a list of strings, or -1.
func index(property []byte, want string) int {
	list := view(property)
	for i := 0; list != ""; i++ {
		var item string
		item, list, _ = cut(list, 0)
		if item == want {
			return i
		}
	}
	return -1
}

// countAt returns a property of one cell from the ancestor at depth.
func (c *cursor) countAt(depth int, name string, otherwise uint32) uint32 {
	if value := c.propertyAt(depth, name); len(value) == cellSize {
		return cell(value, 0)
	}
	return otherwise
}

// addressCells and sizeCells say how the ancestor at depth writes its children's addresses.
func (c *cursor) addressCells(depth int) uint32 { return c.countAt(depth, "#address-cells", 2) }
func (c *cursor) sizeCells(depth int) uint32    { return c.countAt(depth, "#size-cells", 1) }

// cutRegion takes one entry from the front of reg, which is what remains of the
// node's "reg" property, and returns it as physical addresses.
func (c *cursor) cutRegion(reg []byte) (r firmware.Range, rest []byte, ok bool) {
	bus := c.depth - 1
	start, rest, ok1 := cutNumber(reg, c.addressCells(bus))
	size, rest, ok2 := cutNumber(rest, c.sizeCells(bus))
	ok = ok1 && ok2 && len(rest) < len(reg)
	for ; ok && bus > 1; bus-- {
		start, ok = c.translate(bus, start)
	}
	if !ok || start+size < start {
		return firmware.Range{}, nil, false
	}
	return firmware.Range{Start: start, End: start + size}, rest, true
}

// translate turns an address on the bus at depth into one on the bus above it.
func (c *cursor) translate(depth int, address uint64) (uint64, bool) {
	ranges := c.propertyAt(depth, "ranges")
	if len(ranges) == 0 {
		return address, ranges != nil // an empty property means the same addresses
	}
	for {
		child, rest, ok1 := cutNumber(ranges, c.addressCells(depth))
		parent, rest, ok2 := cutNumber(rest, c.addressCells(depth-1))
		size, rest, ok3 := cutNumber(rest, c.sizeCells(depth))
		if !ok1 || !ok2 || !ok3 || len(rest) == len(ranges) {
			return 0, false
		}
		if address >= child && address-child < size {
			return parent + address - child, true
		}
		ranges = rest
	}
}
