package script

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lagom-os/lagom/internal/abi"
)

// MaxText bounds all the variables together, and the output of a command substitution.
// It keeps a script from taking the shell's memory, and no program could be given more.
const MaxText = abi.MaxCommand

// Variables are the shell's, of which the exported ones are its programs' environment.
type Variables struct {
	byName map[string]variable
	size   int // of the names and the values
}

type variable struct {
	value    string
	exported bool
}

// NewVariables returns the variables of an environment, in which each is NAME=VALUE.
func NewVariables(environ []string) *Variables {
	v := &Variables{byName: make(map[string]variable, len(environ))}
	for _, setting := range environ {
		name, value, _ := strings.Cut(setting, "=")
		v.put(name, variable{value, true})
	}
	return v
}

// Clone returns a copy whose changes do not show in v.
func (v *Variables) Clone() *Variables { return &Variables{maps.Clone(v.byName), v.size} }

// Get returns a variable's value, and whether it is set.
func (v *Variables) Get(name string) (string, bool) {
	found, set := v.byName[name]
	return found.value, set
}

// Set gives a variable a value. One that was exported stays so.
func (v *Variables) Set(name, value string) error {
	old, set := v.byName[name]
	growth := len(value) - len(old.value)
	if !set {
		growth += len(name)
	}
	if v.size+growth > MaxText {
		return fmt.Errorf("setting %s would make the variables exceed %d KiB", name, MaxText>>10)
	}
	v.put(name, variable{value, old.exported})
	return nil
}

// Export puts a variable in the environment. One that is not set is set to nothing.
func (v *Variables) Export(name string) { v.put(name, variable{v.byName[name].value, true}) }

func (v *Variables) put(name string, value variable) {
	v.Unset(name)
	v.byName[name] = value
	v.size += len(name) + len(value.value)
}

// Unset removes a variable.
func (v *Variables) Unset(name string) {
	if old, set := v.byName[name]; set {
		v.size -= len(name) + len(old.value)
		delete(v.byName, name)
	}
}

// Environ returns the exported variables as NAME=VALUE, sorted.
func (v *Variables) Environ() []string { return v.list(true) }

// Unexported returns the others in the same form.
func (v *Variables) Unexported() []string { return v.list(false) }

func (v *Variables) list(exported bool) (settings []string) {
	for name, found := range v.byName {
		if found.exported == exported {
			settings = append(settings, name+"="+found.value)
		}
	}
	slices.Sort(settings)
	return settings
}
