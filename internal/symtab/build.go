package symtab

import "encoding/binary"

// A Span is the run of instructions from Start up to End, all of one line.
type Span struct {
	Start, End uint64
	Location
}

// Build encodes spans, which are in address order and do not overlap. It
// allocates, so only the host calls it.
func Build(spans []Span) Table {
	var names, body []byte
	offsets := map[string]uint64{}
	intern := func(name string) uint64 {
		if _, ok := offsets[name]; !ok {
			offsets[name] = uint64(len(names))
			names = appendString(names, name)
		}
		return offsets[name]
	}
	var end uint64
	for _, s := range spans {
		for _, n := range []uint64{s.Start - end, s.End - s.Start, intern(s.Func), intern(s.File), uint64(s.Line)} {
			body = binary.AppendUvarint(body, n)
		}
		end = s.End
	}
	return append(appendString(nil, string(names)), body...)
}

func appendString(b []byte, s string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(s))), s...)
}
