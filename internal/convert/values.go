package convert

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"
	strictjson "sigs.k8s.io/json"
)

// expect is lenient with empty fields, since charts write {} for an empty list.
func (f *field) expect(wanted shape, name string) bool {
	if f.filled && f.shape != wanted {
		f.fail("it must be " + name)
	}
	return f.shape == wanted
}

func (f *field) items() []*field {
	if !f.expect(list, "a list") {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(f.children), func(item *field) bool { return !item.filled })
}

// itemOrItems is for fields that were one mapping before they became a list.
func (f *field) itemOrItems() []*field {
	if f.filled && f.shape == mapping {
		return []*field{f}
	}
	return f.items()
}

func (f *field) entries() []*field {
	if !f.expect(mapping, "a mapping") {
		return nil
	}
	return f.children
}

func (f *field) text() string {
	f.expect(scalar, "a single value")
	f.take()
	return f.value
}

// word is text in which surrounding space can only be a slip.
func (f *field) word() string { return strings.TrimSpace(f.text()) }

// words reads a list of them, and gives nil for an empty one.
func (f *field) words() (words []string) {
	for _, item := range f.items() {
		words = append(words, item.word())
	}
	return words
}

// port reads one of the old cluster, which the new one does not keep.
func (f *field) port(usual int32) int32 {
	const highest = 65535
	port := f.count(usual)
	if port < 1 || port > highest {
		f.fail("it must be a port")
	} else if port != usual {
		f.drop("Drover's ports are fixed")
	}
	return port
}

// reference reads the name of another object.
func (f *field) reference() string {
	name := f.word()
	if name != "" && validation.IsDNS1123Subdomain(name) != nil {
		f.fail("it must be the name of a Kubernetes object")
	}
	return name
}

// choice reads one of the given words in any case, and gives "" for an empty field.
func (f *field) choice(words ...string) string {
	given := f.word()
	if at := slices.IndexFunc(words, func(word string) bool { return strings.EqualFold(word, given) }); at >= 0 {
		return words[at]
	}
	if given != "" {
		f.fail("it must be one of " + strings.Join(words, ", "))
	}
	return ""
}

func (f *field) flag(otherwise bool) bool {
	switch strings.ToLower(f.word()) {
	case "":
		return otherwise
	case "true", "yes", "on", "1":
		return true
	case "false", "no", "off", "0":
	default:
		f.fail("it must be true or false")
	}
	return false
}

func (f *field) count(otherwise int32) int32 {
	if !f.filled {
		return otherwise
	}
	const most = 1 << 20
	number, err := strconv.ParseFloat(f.word(), 64)
	if err != nil || number != math.Trunc(number) || number < 0 || number > most {
		f.fail(fmt.Sprintf("it must be a whole number from 0 to %d", most))
		return otherwise
	}
	return int32(number)
}

// within brings a count that came from the field into Drover's range.
func (f *field) within(count, least, most int32) int32 {
	allowed := min(max(count, least), most)
	if allowed != count {
		f.guess(fmt.Sprintf("Drover takes %d to %d here, so %d became %d", least, most, count, allowed))
	}
	return allowed
}

// hugeNumber would keep the parser of quantities busy for minutes.
var hugeNumber = regexp.MustCompile(`(^|[":])\s*[-+]?([0-9.]+[eE][-+]?[0-9]{4,}\b|[0-9.]{100})`)

func (f *field) quantity(otherwise string) resource.Quantity {
	if text := cmp.Or(f.word(), otherwise); !hugeNumber.MatchString(text) {
		if amount, err := resource.ParseQuantity(text); err == nil && amount.Sign() >= 0 {
			return amount
		}
	}
	f.fail("it must be a quantity such as 500m or 10Gi")
	return resource.Quantity{}
}

// bytes rounds a fraction of a byte away, since Kubernetes would write 0.1Gi as 107374182400m.
func (f *field) bytes(otherwise string) resource.Quantity {
	amount := f.quantity(otherwise)
	if whole := amount.DeepCopy(); !whole.RoundUp(0) {
		const mebibyte = 1 << 20
		amount = *resource.NewQuantity((whole.Value()+mebibyte-1)/mebibyte*mebibyte, resource.BinarySI)
		f.guess("is no whole number of bytes, so it became " + amount.String())
	}
	return amount
}

// decode reads a Kubernetes type, and lists the fields that the type lacks.
func decode[Value any](f *field) (value Value) {
	if f.take(); !f.filled {
		return value
	}
	if hugeNumber.Match(f.raw) {
		f.fail("it holds a number that is out of range")
		return value
	}
	unknown, err := strictjson.UnmarshalStrict(f.raw, &value, strictjson.DisallowUnknownFields)
	if err != nil {
		f.fail(strings.TrimPrefix(err.Error(), "json: "))
	}
	for _, err := range unknown {
		if stray, named := errors.AsType[strictjson.FieldError](err); named {
			f.note(Dropped, fmt.Sprintf("Kubernetes has no field %q here", stray.FieldPath()))
		}
	}
	return value
}

// enabled reads the switch of a section. One that is off is dropped whole.
func (f *field) enabled() bool {
	on := f.at("enabled").flag(false)
	if !on {
		f.drop(turnedOff)
	}
	return on
}
