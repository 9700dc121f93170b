//go:build linux

package standin

import (
	"context"
	"encoding/json"
	"maps"
	"regexp"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/pki"
)

// Recorder stands in for agents of any engine whose server keeps crashing. The operator tells such a member everything again and again, and replaces it at once.
type Recorder struct {
	mutex sync.Mutex
	// told holds, by cluster, the last request for each member and verb.
	told map[string]map[string]string
}

var saltedHash = regexp.MustCompile(`"hash":"[^"]*"`)

// NewAgent returns one that takes settings, and keeps none.
func (r *Recorder) NewAgent(pod *corev1.Pod) *channel.Server {
	server, cluster := &channel.Server{}, pod.Labels[v1.LabelCluster]
	channel.Handle(server, protocol.GetReport, func(context.Context, protocol.Memo) (protocol.Report, error) {
		return protocol.Report{Member: pod.Name, Backups: true, LastExit: "a crash", Facts: json.RawMessage(`{"offline": "it is a stand-in"}`)}, nil
	})
	for verb := range strings.FieldsSeq("configure redis/configure redis/certify zookeeper/configure zookeeper/certify search/configure search/certify search/locate zookeeper/locate backup/find") {
		channel.HandleAction(server, protocol.Verb[json.RawMessage, protocol.Nothing](verb), func(_ context.Context, request json.RawMessage) error {
			// What is random in a request would pass for an effect.
			text := saltedHash.ReplaceAllString(string(request), "")
			if identity := (pki.Identity{}); strings.HasSuffix(verb, "certify") && json.Unmarshal(request, &identity) == nil {
				text = identity.Issued.Until.Sub(identity.Issued.At).Round(time.Hour).String()
			}
			if strings.HasSuffix(verb, "locate") {
				return nil
			}
			r.mutex.Lock()
			defer r.mutex.Unlock()
			if r.told == nil {
				r.told = map[string]map[string]string{}
			}
			if r.told[cluster] == nil {
				r.told[cluster] = map[string]string{}
			}
			r.told[cluster][pod.Name+" "+verb] = text
			return nil
		})
	}
	return server
}

// Told returns the last request for each member and verb.
func (r *Recorder) Told(cluster string) map[string]string {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return maps.Clone(r.told[cluster])
}
