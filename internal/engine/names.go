package engine

import (
	"slices"
	"strings"
)

// NameList holds names of settings. One that ends in a dot stands for all that start with it.
type NameList []string

// Names splits text at white space.
func Names(text string) NameList { return strings.Fields(text) }

// Has reports whether the list covers name.
func (l NameList) Has(name string) bool {
	return slices.ContainsFunc(l, func(known string) bool {
		return known == name || strings.HasSuffix(known, ".") && strings.HasPrefix(name, known)
	})
}
