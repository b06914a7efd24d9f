package goabi

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"
)

// sealed returns a file and a descriptor of it. Every file has the same size.
func sealed(t *testing.T, seed byte) ([]byte, *Descriptor) {
	file, d := make([]byte, 2*MaxWitness), new(Descriptor)
	random := rand.NewChaCha8([32]byte{seed})
	random.Read(file)
	random.Read(d.Bytes())
	d.Witnesses = [4]Stretch{{0, 100}, {1000, 13}, {}, {uint64(len(file)) - 9, 9}}
	if !d.SealFor(file) {
		t.Fatal("cannot seal")
	}
	return file, d
}

func TestADescriptorIsStoredLittleEndianWithoutPadding(t *testing.T) {
	_, d := sealed(t, 1)
	want, err := binary.Append(nil, binary.LittleEndian, d)
	if err != nil || !bytes.Equal(d.Bytes(), want) {
		t.Errorf("got %x, want %x (%v)", d.Bytes(), want, err)
	}
}

func TestFindTakesOnlyTheFilesOwn(t *testing.T) {
	_, first := sealed(t, 1)
	file, second := sealed(t, 2)
	table := slices.Concat(first.Bytes(), second.Bytes())
	var d Descriptor
	if !Find(table, file, &d) || d != *second {
		t.Errorf("got %+v", d)
	}
	for size := range len(table) {
		if Find(table[:size], file, &d) {
			t.Errorf("found it in %d bytes of %d", size, len(table))
		}
	}
	if Find(make([]byte, Size), nil, &d) {
		t.Error("zeros describe an empty file")
	}
}

func TestAnyFlippedBitBreaksTheSeal(t *testing.T) {
	file, d := sealed(t, 1)
	parts := map[string][]byte{"the descriptor": d.Bytes(), "the first witness": file[:100], "the second": file[1000:1013], "the last": file[len(file)-9:]}
	for name, part := range parts {
		for bit := range 8 * len(part) {
			part[bit/8] ^= 1 << (bit % 8)
			if d.Describes(file) {
				t.Errorf("bit %d of %s goes unnoticed", bit, name)
			}
			part[bit/8] ^= 1 << (bit % 8)
		}
	}
	if !d.Describes(file) {
		t.Error("the mended file is not described")
	}
	if d.Describes(append(file, 0)) {
		t.Error("a longer file is described")
	}
}

func TestAWitnessMustBeShortAndInTheFile(t *testing.T) {
	file, d := sealed(t, 1)
	size := uint64(len(file))
	for _, w := range []Stretch{{size, 1}, {size + 1, 0}, {1<<64 - 1, 2}, {0, MaxWitness + 1}} {
		d.Witnesses[1] = w
		if d.SealFor(file) || d.Describes(file) {
			t.Errorf("%+v is accepted", w)
		}
	}
}

// FuzzFind has a table that is any bytes at all. What is found in it must be sealed for the file.
func FuzzFind(f *testing.F) {
	file, d := []byte("a program"), new(Descriptor)
	d.Witnesses[0] = Stretch{2, 7}
	d.SealFor(file)
	f.Add(d.Bytes(), file)
	f.Fuzz(func(t *testing.T, table, file []byte) {
		var found Descriptor
		if !Find(table, file, &found) {
			return
		}
		if resealed := found; !resealed.SealFor(file) || resealed != found || !bytes.Contains(table, found.Bytes()) {
			t.Errorf("it has found %+v", found)
		}
	})
}
