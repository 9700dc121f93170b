package convert

import "regexp"

const withheld = "may hold a secret, which is never printed; put it in a Secret"

const secretWord = `pass(word|wd|phrase)?|pwd|secret|token|credentials?|auth|(api|access|admin|private|secret|license|encryption|account)[-_.]?key`

var (
	secretName = regexp.MustCompile(`(?i)(` + secretWord + `|[-_.]key)([-_.](value|hash|id))?$|password|superdigest`)
	// A value that starts with $ only refers to a secret.
	secretText = regexp.MustCompile(`(?i)((` + secretWord + `|digest)["']?[\s=:]+|(^|\s)-a\s+|bearer\s+|-u\s+\S+:)["']?[^\s$"']` +
		`|://[^/\s]*:[^/\s$][^/\s]*@|PRIVATE KEY`)
	namesFile = regexp.MustCompile(`(?i)[-_.](file|path)$`)
	harmless  = regexp.MustCompile(`^(|true|false|yes|no|\$\(\w+\))$`)
)

// looksSecret judges a free-form value, such as a variable or a setting, by its name and its form.
func looksSecret(name, value string) bool {
	return secretName.MatchString(name) && !namesFile.MatchString(name) && !harmless.MatchString(value) || secretText.MatchString(value)
}

// holdsSecret searches commands, headers and options below a field, in which a secret and its name may be neighbours.
func (f *field) holdsSecret() bool {
	if f.shape == mapping && f.byKey["name"] != nil && f.byKey["value"] != nil && looksSecret(f.byKey["name"].value, f.byKey["value"].value) {
		return true
	}
	previous := ""
	for _, child := range f.children {
		if child.key != "image" && secretText.MatchString(previous+" "+child.value) || child.holdsSecret() {
			return true
		}
		if f.shape == list {
			previous = child.value
		}
	}
	return false
}
