package convert

import (
	"regexp"

	"k8s.io/apimachinery/pkg/util/validation"
)

// toolLabel matches labels by which another tool would take the result for its own.
var toolLabel = regexp.MustCompile(`^app\.kubernetes\.io/(managed-by|version)$|(^|\.)(helm\.sh|kubeblocks\.io|k8s\.elastic\.co|opster\.io|drover\.dev)/`)

func labels(from *field) map[string]string {
	return pairs(from, func(key, value string) string {
		switch {
		case toolLabel.MatchString(key):
			return "belongs to the tool that manages the source"
		case validation.IsValidLabelValue(value) != nil:
			return "is no valid label"
		}
		return ""
	})
}

func annotations(from *field) map[string]string {
	return pairs(from, func(key, value string) string {
		if looksSecret(key, value) {
			return withheld
		}
		return ""
	})
}

// pairs reads labels or annotations, but for those to which objection has one.
func pairs(from *field, objection func(key, value string) string) map[string]string {
	kept := map[string]string{}
	for _, entry := range from.entries() {
		reason := objection(entry.key, entry.text())
		if validation.IsQualifiedName(entry.key) != nil {
			reason = "is no valid key"
		}
		if reason == "" {
			kept[entry.key] = entry.value
		} else {
			entry.note(Dropped, reason)
		}
	}
	if len(kept) == 0 {
		return nil
	}
	return kept
}
