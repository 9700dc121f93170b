package redistest

import (
	"strconv"
	"strings"
	"sync"
)

// Slots is the number of hash slots in a cluster.
const Slots = 16384

// slotOf is the cluster specification's CRC16 of a key's hash tag, or of the whole key when it has none.
func slotOf(key string) int {
	if _, rest, opened := strings.Cut(key, "{"); opened {
		if tag, _, closed := strings.Cut(rest, "}"); closed && tag != "" {
			key = tag
		}
	}
	var crc uint16
	for _, b := range []byte(key) {
		crc ^= uint16(b) << 8
		for range 8 {
			crc = crc<<1 ^ (crc>>15)*0x1021
		}
	}
	return int(crc) % Slots
}

var slotTags = sync.OnceValue(func() []string {
	tags := make([]string, Slots)
	for n, found := 0, 0; found < Slots; n++ {
		tag := strconv.Itoa(n)
		if slot := slotOf(tag); tags[slot] == "" {
			tags[slot] = tag
			found++
		}
	}
	return tags
})

// KeyInSlot returns a key that ends in name and lives in the slot.
func KeyInSlot(slot int, name string) string { return "{" + slotTags()[slot] + "}" + name }
