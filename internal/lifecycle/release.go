package lifecycle

import (
	"cmp"
	"strconv"
	"strings"
)

// Release is one version of one distribution of an engine.
type Release struct {
	Distribution string `json:"distribution,omitempty"`
	Version      string `json:"version,omitempty"`
}

func (r Release) String() string { return strings.TrimSpace(r.Distribution + " " + r.Version) }

// Compare orders releases by version.
func (r Release) Compare(other Release) int {
	return cmp.Or(r.CompareSeries(other), cmp.Compare(r.part(2), other.part(2)))
}

// CompareSeries orders releases by major and minor version.
func (r Release) CompareSeries(other Release) int {
	return cmp.Or(cmp.Compare(r.part(0), other.part(0)), cmp.Compare(r.part(1), other.part(1)))
}

func (r Release) part(index int) int {
	rest := r.Version
	for range index {
		_, rest, _ = strings.Cut(rest, ".")
	}
	digits, _, _ := strings.Cut(rest, ".")
	number, _ := strconv.Atoi(digits)
	return number
}
