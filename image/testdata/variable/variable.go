// Package variable has a variable that only an initialiser can set.
package variable

// Answer would silently stay zero in a kernel.
var Answer = compute()

//go:noinline
func compute() int { return 42 }
