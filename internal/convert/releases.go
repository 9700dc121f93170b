package convert

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// helmHeader is the first line of `helm get values`, with the null that follows if the release has none.
var helmHeader = regexp.MustCompile(`(?m)^(USER-SUPPLIED|COMPUTED) VALUES:[ \t]*(\nnull)?$`)

// readReleases turns the documents of values into one source for each Helm release.
func (c *conversion) readReleases() error {
	if len(c.values) == 0 && len(c.sources) == 0 && c.From != "" {
		c.values = []*source{newSource("no values", "")}
	}
	if len(c.values) == 0 {
		return c.refuseIdleOptions()
	}
	if err := c.findCharts(); err != nil {
		return err
	}
	var seen []*chart
	size := 0
	for _, s := range c.values {
		if slices.Contains(seen, s.chart) {
			continue
		}
		seen = append(seen, s.chart)
		documents := slices.DeleteFunc(slices.Clone(c.values), func(other *source) bool { return other.chart != s.chart })
		for _, layers := range s.chart.releases(documents) {
			given, err := merge(layers)
			if err != nil {
				return err
			}
			if size += len(given.root.raw); size > maxLayeredBytes {
				return fmt.Errorf("%s: the layered values pass the limit of %d MiB", s.origin, maxLayeredBytes>>20)
			}
			if c.From == "" && recognise(given.root) != s.chart {
				return refuseUnsure(given)
			}
			release, err := s.chart.overDefaults(given)
			if err != nil {
				return err
			}
			release.otherValues = slices.DeleteFunc(slices.Clone(documents), func(other *source) bool { return slices.Contains(layers, other) })
			c.sources = append(c.sources, release)
		}
	}
	return nil
}

// findCharts gives each document of values its chart. One that shows none by itself may be a layer of the others.
func (c *conversion) findCharts() error {
	if c.From != "" {
		return c.imposeChart(chartsWhere(func(ch *chart) bool { return ch.name == c.From })[0])
	}
	var found []*chart
	for _, s := range c.values {
		if s.chart = recognise(s.root); s.chart != nil && !slices.Contains(found, s.chart) {
			found = append(found, s.chart)
		}
	}
	if len(found) == 0 {
		whole, err := merge(c.values)
		if err != nil {
			return err
		}
		if ch := recognise(whole.root); ch != nil {
			found = append(found, ch)
		}
	}
	for _, s := range c.values {
		if s.chart == nil && (len(found) != 1 || !found[0].fits(s.root)) {
			return refuseUnsure(s)
		}
		s.chart = cmp.Or(s.chart, found[0])
	}
	return nil
}

func refuseUnsure(s *source) error {
	if likely := candidates(s.root); len(likely) > 0 {
		return fmt.Errorf("%s: it has no kind, and its fields do not show for sure whose values it holds; name the chart with --from. It could be: %s",
			s.origin, strings.Join(chartNames(likely), ", "))
	}
	return fmt.Errorf("%s: it has no kind, and is neither a Heketi topology nor like the values of a chart that --from takes: %s",
		s.origin, strings.Join(Charts(), ", "))
}

// imposeChart trusts --from, unless the values speak plainly against it.
func (c *conversion) imposeChart(ch *chart) error {
	known, all := 0, 0
	for _, s := range c.values {
		if other := recognise(s.root); other != nil && other.isMarked(s.root) && !ch.isMarked(s.root) {
			return fmt.Errorf("%s: it holds values of %s, not of %s as --from says", s.origin, other.name, ch.name)
		}
		if key := ch.baseName(); s.root.peek(key).shape == mapping && !slices.Contains(ch.keys, key) {
			return fmt.Errorf("%s: the chart's values lie under %q, as in a parent chart; convert that part alone", s.origin, key)
		}
		s.chart, known, all = ch, known+ch.knownKeys(s.root), all+len(s.root.children)
	}
	if known == 0 && all > 0 {
		return fmt.Errorf("%s: it has none of the values of %s", c.values[0].origin, ch.name)
	}
	return nil
}

// releases gives the layers of each release. A document that names none belongs to all.
func (ch *chart) releases(documents []*source) (releases [][]*source) {
	if ch.identity == nil {
		return [][]*source{documents}
	}
	seen := map[string]bool{"": true}
	for _, s := range documents {
		if name := ch.identity(s.root); !seen[name] {
			seen[name] = true
			releases = append(releases, slices.DeleteFunc(slices.Clone(documents), func(other *source) bool {
				theirs := ch.identity(other.root)
				return theirs != "" && theirs != name
			}))
		}
	}
	if releases == nil {
		return [][]*source{documents}
	}
	return releases
}

// fullname is the name that most charts give their objects. It is "" if the release's name is needed, and not known.
func (c *conversion) fullname(values *field) string {
	name := cmp.Or(values.at("nameOverride").word(), values.source.chart.baseName())
	fullname := values.at("fullnameOverride").word()
	switch {
	case fullname != "" || c.Name == "":
	case strings.Contains(c.Name, name):
		fullname = c.Name
	default:
		fullname = c.Name + "-" + name
	}
	const longest = 63
	return strings.TrimSuffix(fullname[:min(len(fullname), longest)], "-")
}
