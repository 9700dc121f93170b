package lifecycle

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/resource"
)

// Bytes writes a size as people give it in manifests, rounded to mebibytes when it is not round.
func Bytes(size int64) string {
	const mebibyte, megabyte = 1 << 20, 1_000_000
	switch {
	case size%mebibyte != 0 && size%megabyte == 0:
		return resource.NewQuantity(size, resource.DecimalSI).String()
	case size > mebibyte:
		size = (size + mebibyte/2) / mebibyte * mebibyte
	}
	return resource.NewQuantity(size, resource.BinarySI).String()
}

// Size writes a measured size in a few characters.
func Size(bytes int64) string {
	size, unit := float64(bytes), 0
	units := []string{"B", "KiB", "MiB", "GiB", "TiB"}
	for ; size >= 999.5 && unit < len(units)-1; unit++ {
		size /= 1024
	}
	return fmt.Sprintf("%.3g %s", size, units[unit])
}
