package convert

import (
	"slices"
	"strings"
)

// chart is a Helm chart whose values convert reads.
//
// Values name no chart, so they are told by signs. A sign is a field's path, such as "sentinel/masterSet", or several
// of them with spaces between, all of which must be there.
type chart struct {
	// name is what --from takes.
	name    string
	kind    string
	convert func(*conversion, *source)
	// folded is as in a format.
	folded bool

	// keys are those at the top of the chart's values.
	keys []string
	// marks are signs that the values of no other chart have.
	marks []string
	// hints are signs that suffice only in values with no key that the chart lacks. So does one of the images.
	hints, images []string
	// product is a word in the name of any image that the chart can run.
	product string

	// defaults holds, as YAML, those of the chart's own values that convert reads.
	defaults string
	// identity, if set, gives a name by which two files show that they are of different releases.
	identity func(values *field) string
}

var charts = []*chart{
	otChart(kindOTSingle), otChart(kindOTReplicas), otChart(kindOTSentinel), otChart(kindOTCluster), kubeBlocksChart, pravegaChart,
	bitnamiRedisChart, bitnamiValkeyChart, bitnamiRedisClusterChart, bitnamiZooKeeperChart, bitnamiElasticsearchChart, bitnamiOpenSearchChart,
	openSearchChart,
}

// Charts lists what Options.From takes.
func Charts() []string { return chartNames(charts) }

func chartNames(some []*chart) (names []string) {
	for _, ch := range some {
		names = append(names, ch.name)
	}
	slices.Sort(names)
	return names
}

func chartsWhere(holds func(*chart) bool) []*chart {
	return slices.DeleteFunc(slices.Clone(charts), func(ch *chart) bool { return !holds(ch) })
}

// baseName is the chart's name without its maker's.
func (ch *chart) baseName() string { return ch.name[strings.Index(ch.name, "/")+1:] }

// recognise gives the chart that the values surely belong to, or nil.
func recognise(values *field) *chart {
	sure := chartsWhere(func(ch *chart) bool { return ch.isMarked(values) })
	if len(sure) == 0 {
		sure = chartsWhere(func(ch *chart) bool { return ch.isHinted(values) })
	}
	if len(sure) != 1 || !sure[0].canRun(values) {
		return nil
	}
	return sure[0]
}

// candidates gives the charts that have the most of the values' keys.
func candidates(values *field) []*chart {
	most := 1
	for _, ch := range charts {
		most = max(most, ch.knownKeys(values))
	}
	return chartsWhere(func(ch *chart) bool { return ch.knownKeys(values) == most && ch.canRun(values) })
}

func (ch *chart) isMarked(values *field) bool { return slices.ContainsFunc(ch.marks, values.shows) }

func (ch *chart) isHinted(values *field) bool {
	runs := func(image string) bool { return strings.HasSuffix("/"+repositoryOf(values), "/"+image) }
	return ch.fits(values) && (slices.ContainsFunc(ch.hints, values.shows) || slices.ContainsFunc(ch.images, runs))
}

func (ch *chart) fits(values *field) bool {
	return ch.knownKeys(values) == len(values.children) && ch.canRun(values)
}

func (ch *chart) knownKeys(values *field) (count int) {
	for _, entry := range values.children {
		if slices.Contains(ch.keys, entry.key) {
			count++
		}
	}
	return count
}

func (ch *chart) canRun(values *field) bool {
	repository := repositoryOf(values)
	return repository == "" || strings.Contains(repository, ch.product)
}

func repositoryOf(values *field) string { return values.peek("image", "repository").value }

func (f *field) shows(sign string) bool {
	return !slices.ContainsFunc(strings.Fields(sign), func(path string) bool { return f.peek(strings.Split(path, "/")...).shape == absent })
}
