package policy

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/muster/muster/messages"
)

// maxListed is the most names that one line of explanation lists.
const maxListed = 30

// Unknown returns the error for a name that is not among the known ones. It
// suggests the nearest, if one is near, and lists them.
func Unknown(kind, name string, known []string) error {
	name = messages.Head(name, 80)
	if len(known) == 0 {
		return fmt.Errorf("unknown %s %q: the configuration names none; add it under `%[1]ss` in muster.yaml", kind, name)
	}
	hint, least := "", max(3, len(name)/2+1)
	for _, candidate := range known {
		if d := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate)); d < least {
			hint, least = fmt.Sprintf("; did you mean %q?", candidate), d
		}
	}
	return fmt.Errorf("unknown %s %q (known: %s)%s", kind, name, list(known), hint)
}

func list(names []string) string {
	if len(names) > maxListed {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxListed], ", "), len(names)-maxListed)
	}
	return strings.Join(names, ", ")
}

// find looks a name up. The empty name gives the zero value.
func find[V any](kind, name string, known map[string]V) (V, error) {
	v, ok := known[name]
	if !ok && name != "" {
		return v, Unknown(kind, name, sortedKeys(known))
	}
	return v, nil
}
