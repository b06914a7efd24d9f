//go:build !checks

package checks

// On says whether this build checks itself.
const On = false
