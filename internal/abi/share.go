package abi

// A Share is a folder of the host's that a machine mounts.
type Share struct {
	Path     string // clean and absolute; it leads to a directory, and through no link
	ReadOnly bool
}

// Shares is a list in the form that the kernel reads: for each share its mode,
// its path and a NUL. A share's place in the list says which device serves it,
// and it comes after any share that holds it.
type Shares string

const (
	modeReadOnly = "r"
	modeWritable = "w"
)

// PackShares returns a list of shares.
func PackShares(shares []Share) Shares {
	var packed string
	for _, s := range shares {
		mode := modeWritable
		if s.ReadOnly {
			mode = modeReadOnly
		}
		packed += mode + s.Path + "\x00"
	}
	return Shares(packed)
}

// Cut returns the first share of a list, and the rest. It returns false at the end.
func (list Shares) Cut() (first Share, rest Shares, ok bool) {
	for end := 1; end < len(list); end++ {
		if list[end] == 0 {
			return Share{Path: string(list[1:end]), ReadOnly: list[:1] != modeWritable}, list[end+1:], true
		}
	}
	return Share{}, "", false
}
