// Package slots does arithmetic on sets of hash slots.
package slots

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Count is the number of slots in a cluster.
const Count = 16384

// Range is the slots from First to Last, both included.
type Range struct{ First, Last int }

// Set is a sorted list of ranges that neither overlap nor touch. No method changes its receiver.
type Set []Range

// All returns every slot.
func All() Set { return Set{{0, Count - 1}} }

// Of returns the set of the given slots.
func Of(slots ...int) Set {
	ranges := make([]Range, len(slots))
	for i, slot := range slots {
		ranges[i] = Range{slot, slot}
	}
	return normalize(ranges)
}

// Keys returns the slots that a map has an entry for.
func Keys[Value any](bySlot map[int]Value) Set { return Of(slices.Collect(maps.Keys(bySlot))...) }

// Parse reads ranges such as "0-99" and "100".
func Parse(fields []string) (Set, error) {
	ranges := make([]Range, len(fields))
	for i, field := range fields {
		from, to, isRange := strings.Cut(field, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.Atoi(from)
		last, lastErr := strconv.Atoi(to)
		if firstErr != nil || lastErr != nil || first > last || last >= Count {
			return nil, fmt.Errorf("%q is not a range of slots", field)
		}
		ranges[i] = Range{first, last}
	}
	return normalize(ranges), nil
}

func normalize(ranges []Range) Set {
	slices.SortFunc(ranges, func(a, b Range) int { return cmp.Compare(a.First, b.First) })
	var set Set
	for _, r := range ranges {
		if last := len(set) - 1; last >= 0 && r.First <= set[last].Last+1 {
			set[last].Last = max(set[last].Last, r.Last)
		} else {
			set = append(set, r)
		}
	}
	return set
}

// Len counts the slots.
func (s Set) Len() int {
	count := 0
	for _, r := range s {
		count += r.Last - r.First + 1
	}
	return count
}

// Empty reports whether there is no slot.
func (s Set) Empty() bool { return len(s) == 0 }

// Equal reports whether both hold the same slots.
func (s Set) Equal(other Set) bool { return slices.Equal(s, other) }

// Has reports whether slot is in the set.
func (s Set) Has(slot int) bool {
	return slices.ContainsFunc(s, func(r Range) bool { return r.First <= slot && slot <= r.Last })
}

// Union returns the slots of either set.
func (s Set) Union(other Set) Set { return normalize(slices.Concat(s, other)) }

// Intersect returns the slots of both sets.
func (s Set) Intersect(other Set) Set {
	var both Set
	for len(s) > 0 && len(other) > 0 {
		if first, last := max(s[0].First, other[0].First), min(s[0].Last, other[0].Last); first <= last {
			both = append(both, Range{first, last})
		}
		if s[0].Last < other[0].Last {
			s = s[1:]
		} else {
			other = other[1:]
		}
	}
	return both
}

// Minus returns the slots that are not in other.
func (s Set) Minus(other Set) Set {
	var gaps Set
	next := 0
	for _, r := range other {
		if r.First > next {
			gaps = append(gaps, Range{next, r.First - 1})
		}
		next = r.Last + 1
	}
	if next < Count {
		gaps = append(gaps, Range{next, Count - 1})
	}
	return s.Intersect(gaps)
}

// Cut splits the set after its lowest count slots.
func (s Set) Cut(count int) (head, rest Set) {
	for _, r := range s {
		if count <= 0 {
			break
		}
		r.Last = min(r.Last, r.First+count-1)
		head = append(head, r)
		count -= r.Last - r.First + 1
	}
	return head, s.Minus(head)
}

// Each yields the slots in order.
func (s Set) Each() iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, r := range s {
			for slot := r.First; slot <= r.Last; slot++ {
				if !yield(slot) {
					return
				}
			}
		}
	}
}

// Share is how many of total slots fall to holder number index, when holders share them evenly.
func Share(total, holders, index int) int {
	switch {
	case index >= holders:
		return 0
	case index < total%holders:
		return total/holders + 1
	}
	return total / holders
}

func (s Set) String() string {
	parts := make([]string, len(s))
	for i, r := range s {
		parts[i] = strconv.Itoa(r.First)
		if r.Last > r.First {
			parts[i] += "-" + strconv.Itoa(r.Last)
		}
	}
	return strings.Join(parts, " ")
}

// MarshalText writes the set as the server does.
func (s Set) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads what MarshalText wrote.
func (s *Set) UnmarshalText(text []byte) (err error) {
	*s, err = Parse(strings.Fields(string(text)))
	return err
}
