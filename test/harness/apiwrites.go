package harness

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"testing"
)

var writeCounter = regexp.MustCompile(
	`(?m)^apiserver_request_total\{.*,resource="([^"]*)".*subresource="([^"]*)".*verb="(APPLY|PATCH|POST|PUT|DELETE)".*\} (\S+)$`)

// APIWrites counts the API server's write requests to the given resources, by verb and resource.
// Resource versions would miss a write that changes nothing.
func APIWrites(t *testing.T, resources ...string) map[string]int {
	t.Helper()
	metrics, err := Kube.CoreV1().RESTClient().Get().AbsPath("/metrics").DoRaw(context.Background())
	Must(t, err)
	counts := map[string]int{}
	for _, match := range writeCounter.FindAllStringSubmatch(string(metrics), -1) {
		if slices.Contains(resources, match[1]) {
			count, err := strconv.ParseFloat(match[4], 64)
			Must(t, err)
			counts[match[3]+" "+match[1]+"/"+match[2]] += int(count)
		}
	}
	if len(counts) == 0 {
		t.Fatal("the API server's metrics show no write at all, so they cannot show an idle operator")
	}
	return counts
}
