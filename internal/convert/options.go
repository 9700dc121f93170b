package convert

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Options hold what files do not say. Errors and notes call each by its flag.
type Options struct {
	// From is the chart of the values in the input, as one of Charts.
	From string
	// Name is that of their Helm release.
	Name string
	// Namespace is that of the sources that name none.
	Namespace string
}

func (o Options) check() error {
	switch {
	case o.From != "" && !slices.Contains(Charts(), o.From):
		return fmt.Errorf("--from must be one of %s, not %q", strings.Join(Charts(), ", "), o.From)
	case o.Name != "" && validation.IsDNS1123Subdomain(o.Name) != nil:
		return fmt.Errorf("--name must be the name of a Helm release, not %q", o.Name)
	case o.Namespace != "" && validation.IsDNS1123Label(o.Namespace) != nil:
		return fmt.Errorf("--namespace must be the name of a namespace, not %q", o.Namespace)
	}
	return nil
}

// refuseIdleOptions is for an input with no values.
func (o Options) refuseIdleOptions() error {
	if o.From != "" || o.Name != "" {
		return errors.New("--from and --name are for a chart's values, and the input has none")
	}
	return nil
}

// refuseSharedName keeps one release's name from standing for several.
func (c *conversion) refuseSharedName() error {
	releases := slices.DeleteFunc(slices.Clone(c.drafts), func(d *draft) bool { return d.source.chart == nil })
	if c.Name != "" && len(releases) > 1 {
		return fmt.Errorf("--name is that of one Helm release, but the values are of %d clusters; convert them one at a time", len(releases))
	}
	return nil
}

// releaseName gives --name as if it were a field of the source.
func (c *conversion) releaseName(s *source) *field { return s.flag("--name", c.Name) }

func (s *source) flag(name, value string) *field {
	return &field{source: s, key: name, shape: scalar, value: value, filled: value != ""}
}
