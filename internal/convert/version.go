package convert

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	v1 "drover.dev/drover/api/v1"
)

// The versions that stand in for one that is unknown or too old. Each is of a series that its makers maintain.
const (
	fallbackRedis         = "7.2.11"
	fallbackValkey        = "9.1.0"
	fallbackZooKeeper     = "3.9.6"
	fallbackElasticsearch = "9.5.6"
	fallbackOpenSearch    = "2.19.1"
	fallbackGluster       = "10.3"
)

// otherSeries gives, by an engine's fallback, the releases that stand in where the source names only their series.
var otherSeries = map[string][]string{
	fallbackRedis:         {"8.8.0"},
	fallbackValkey:        {"8.1.4"},
	fallbackElasticsearch: {"8.19.19", "7.17.28"},
	fallbackOpenSearch:    {"3.5.0"},
}

const stockImage = "Drover runs the stock image"

var versionTag = regexp.MustCompile(`^v?([0-9]{1,4})(?:\.([0-9]{1,4}))?(?:\.([0-9]{1,4}))?([-+_].*)?$`)

// setVersion reads a version or an image's tag that came from the field.
func (d *draft) setVersion(from *field, tag, fallback string) {
	d.versionField, d.fallback, d.spec.Version = from, fallback, fallback
	parts := versionTag.FindStringSubmatch(tag)
	switch {
	case from.filled && from.inherited:
		d.spec.Version = strings.TrimPrefix(tag, "v")
		from.guess("is absent, so the version is " + d.spec.Version + ", which a recent release of the chart runs; set the one that you run")
	case tag == "":
		from.guess("names no version, so the version is " + fallback)
	case tag == "latest":
		from.guess("the tag latest names no version, so the version is " + fallback)
	case parts == nil:
		from.guess("is no version number, so the version is " + fallback)
	case parts[3] == "":
		d.spec.Version = releaseOf(parts[1], parts[2], fallback)
		from.guess("names only a series, so the version is " + d.spec.Version)
	default:
		if d.spec.Version = strings.Join(parts[1:4], "."); parts[4] != "" {
			from.guess("has a suffix, without which the version is " + d.spec.Version)
		}
	}
}

// releaseOf picks a release of a series, whose minor number may be "".
func releaseOf(major, minor, fallback string) string {
	series := strings.TrimSuffix(major+"."+minor, ".") + "."
	known := append([]string{fallback}, otherSeries[fallback]...)
	if at := slices.IndexFunc(known, func(release string) bool { return strings.HasPrefix(release, series) }); at >= 0 {
		return known[at]
	}
	return major + "." + cmp.Or(minor, "0") + ".0"
}

// splitImage parts a reference into its repository and its tag.
func splitImage(image string) (repository, tag string) {
	image, _, _ = strings.Cut(image, "@")
	if colon := strings.LastIndex(image, ":"); colon > strings.LastIndex(image, "/") {
		return image[:colon], image[colon+1:]
	}
	return image, ""
}

// redisImage takes the distribution and the version from an image, and from any further names.
func (d *draft) redisImage(family *v1.RedisFamilySpec, image *field, names ...string) {
	repository, tag := splitImage(image.word())
	image.drop(stockImage + ", so only the version is kept")
	var fallback string
	family.Distribution, fallback = redisDistribution(append(names, repository)...)
	d.setVersion(image, tag, fallback)
}

func redisDistribution(names ...string) (distribution v1.RedisDistribution, fallback string) {
	if strings.Contains(strings.Join(names, " "), "valkey") {
		return v1.DistributionValkey, fallbackValkey
	}
	return v1.DistributionRedis, fallbackRedis
}
