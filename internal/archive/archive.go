// Package archive reads the files packed in an image, which are in cpio's
// "newc" format. It copies and allocates nothing, and is safe on any bytes.
//
// Names have no leading slash. Every directory but the root has an entry.
package archive

import "unsafe"

// An Archive is a run of entries, ended by a trailer.
type Archive []byte

// An Entry is a file or directory. Name and Data point into the archive.
type Entry struct {
	Name       string
	Mode       uint32 // the type and permissions, as in Linux's st_mode
	ModTime    int64  // in seconds since 1970
	Data       []byte
	DataOffset int // where Data begins
	Offset     int // where this entry begins
	Next       int // where the next one does
}

// An entry is a header, a name ended by a NUL, and the data. The last two are
// each padded to a multiple of four bytes from the start of the archive.
const (
	magic   = "070701"
	trailer = "TRAILER!!!"

	// The header is the magic number and thirteen fields of hexadecimal digits.
	fieldSize  = 8
	headerSize = len(magic) + 13*fieldSize

	fieldMode     = 1
	fieldModTime  = 5
	fieldDataSize = 6
	fieldNameSize = 11
)

// At returns the entry at offset, which is 0 for the first and an entry's Next
// for the one after it. It returns false at the trailer and on damage.
func (a Archive) At(offset int) (Entry, bool) {
	if offset < 0 || offset > len(a)-headerSize || string(a[offset:][:len(magic)]) != magic {
		return Entry{}, false
	}
	header := a[offset:][:headerSize]
	mode, modTime := field(header, fieldMode), field(header, fieldModTime)
	nameSize, dataSize := field(header, fieldNameSize), field(header, fieldDataSize)
	if mode < 0 || modTime < 0 || nameSize < 1 || dataSize < 0 {
		return Entry{}, false
	}
	nameStart := offset + headerSize
	dataStart := pad(nameStart + nameSize)
	dataEnd := dataStart + dataSize
	if dataEnd > len(a) || a[nameStart+nameSize-1] != 0 {
		return Entry{}, false
	}
	length := 0
	for a[nameStart+length] != 0 { // more NULs may follow, to align the data
		length++
	}
	name := unsafe.String(&a[nameStart], length)
	if name == trailer {
		return Entry{}, false
	}
	return Entry{name, uint32(mode), int64(modTime), a[dataStart:dataEnd:dataEnd], dataStart, offset, pad(dataEnd)}, true
}

// field returns one of a header's numbers, or -1 if it is not a number.
func field(header []byte, index int) int {
	value := 0
	for _, digit := range header[len(magic)+index*fieldSize:][:fieldSize] {
		switch {
		case '0' <= digit && digit <= '9':
			digit -= '0'
		case 'A' <= digit && digit <= 'F':
			digit -= 'A' - 10
		case 'a' <= digit && digit <= 'f':
			digit -= 'a' - 10
		default:
			return -1
		}
		value = value<<4 | int(digit)
	}
	return value
}

func pad(offset int) int { return (offset + 3) &^ 3 }
