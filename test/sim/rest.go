package sim

import (
	"fmt"
	"slices"
	"testing"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/agent/channel"
)

// CheckRest requires that a cluster stays at rest under writes, and that its status shows in time when members go dark:
// the first of the chain, the last, or all, which leaves none to tell. A member that only the operator has lost shows too.
func CheckRest(t *testing.T, engine *Engine) {
	spec := Spec{Groups: slices.Max(engine.Groups), Members: slices.Max(engine.Members), Version: engine.Versions[0], VolumeSize: 1 << 30}
	for name, choose := range map[string]func([]*Pod) []*Pod{
		"first": func(pods []*Pod) []*Pod { return pods[:1] },
		"last":  func(pods []*Pod) []*Pod { return pods[len(pods)-1:] },
		"all":   func(pods []*Pod) []*Pod { return pods },
	} {
		t.Run(fmt.Sprint(engine.Driver.Kind, "/", name), func(t *testing.T) {
			Run(t, engine, Options{Spec: spec}, func(t *testing.T, c *Cluster) {
				c.Settle()
				c.Wait(timeToRest)
				rests := c.Tally["rest"]
				if c.Wait(30 * time.Second); rests == 0 || c.Tally["rest"] > rests+1 {
					t.Fatalf("it came to rest %d times, and then %d more", rests, c.Tally["rest"]-rests)
				}
				for _, pod := range choose(c.pods) {
					c.Isolate(pod.Node)
				}
				if c.Wait(readyGrace); c.shows(v1.Ready) {
					t.Fatal(c.Summary())
				}
			})
		})
	}
	t.Run(engine.Driver.Kind+"/hidden", func(t *testing.T) {
		Run(t, engine, Options{Spec: spec}, func(t *testing.T, c *Cluster) {
			c.Settle()
			c.Wait(timeToRest)
			c.Hide(c.pods[1].Node)
			if c.Wait(channel.CallerPatience + readyGrace); c.shows(v1.Ready) {
				t.Fatal(c.Summary())
			}
		})
	})
}
