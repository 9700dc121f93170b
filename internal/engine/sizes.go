package engine

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lifecycle"
)

const (
	leastVolume = 1 << 20
	// mostBytes is above any volume or memory that can be had, and within an int64.
	mostBytes = 1 << 50
)

// CheckSizes refuses sizes that no pod of the group could work with, and says what was probably meant.
func CheckSizes(group *lifecycle.DesiredGroup, volume *resource.Quantity) error {
	resources := &group.Pod.Resources
	if len(resources.Unreadable) > 0 {
		path := slices.Min(slices.Collect(maps.Keys(resources.Unreadable)))
		text := resources.Unreadable[path]
		return fmt.Errorf("resources.%s: %.40s is not a quantity such as 512Mi or 0.5%s", path, text, meant(strings.Trim(text, `"`), leastVolume))
	}
	for _, name := range slices.Sorted(maps.Keys(resources.Requests)) {
		if request, limit := resources.Requests[name], resources.Limits[name]; !limit.IsZero() && request.Cmp(limit) > 0 {
			return fmt.Errorf("resources.requests.%s: %s is above the limit of %s", name, &request, &limit)
		}
	}
	return cmp.Or(
		checkBytes("resources.limits.memory", resources.Limits.Memory(), group.Memory.Least),
		checkBytes("resources.requests.memory", resources.Requests.Memory(), leastVolume),
		checkBytes("storage.size", volume, leastVolume),
	)
}

// CheckGrowth refuses a limit that the volumes have passed from the start.
func CheckGrowth(storage v1.Storage) error {
	if storage.AutoGrow == nil {
		return nil
	}
	limit := &storage.AutoGrow.Limit
	if limit.Cmp(*storage.Size) < 0 {
		return fmt.Errorf("storage.autoGrow.limit: %s is below storage.size of %s", limit, storage.Size)
	}
	return checkBytes("storage.autoGrow.limit", limit, leastVolume)
}

// checkBytes takes 0 for absent, as Kubernetes does.
func checkBytes(field string, size *resource.Quantity, least int64) error {
	switch {
	case size.CmpInt64(mostBytes) > 0:
		return fmt.Errorf("%s: %s is more than can be had; the most is 1Pi", field, size)
	case size.IsZero() || size.CmpInt64(least) >= 0:
		return nil
	}
	return fmt.Errorf("%s: %s is %s, and too small to work; it takes %s or more%s",
		field, size, bytesIn(size), lifecycle.Bytes(least), meant(size.String(), max(least, 32<<20)))
}

func bytesIn(size *resource.Quantity) string {
	if size.CmpInt64(1) < 0 {
		return "less than a byte"
	}
	return lifecycle.Size(size.Value())
}

var mistypedSize = regexp.MustCompile(`(?i)^([0-9.]+) ?(?:([kmgt])i?b?)?$`)

// meant guesses the unit of a size that has none, or a misspelt one.
func meant(text string, plausible int64) string {
	parts := mistypedSize.FindStringSubmatch(text)
	if parts == nil {
		return ""
	}
	unit := strings.ToUpper(parts[2])
	if number, _ := strconv.ParseFloat(parts[1], 64); unit == "" && number*(1<<20) < float64(plausible) {
		unit = "G"
	}
	if guess := parts[1] + cmp.Or(unit, "M") + "i"; guess != text {
		return "; did you mean " + guess + "?"
	}
	return ""
}
