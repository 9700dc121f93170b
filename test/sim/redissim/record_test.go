package redissim

import (
	"fmt"
	"testing"
	"time"

	"drover.dev/drover/test/sim"
)

// No volume is left to contradict the record, so only status knows that there was data.
func TestARecordFromBeforeFormingHidesNoLoss(t *testing.T) {
	for age := range 3 {
		t.Run(fmt.Sprint("record ", age), func(t *testing.T) {
			spec := sim.Spec{Groups: 1, Members: 1, Version: "7.2.11", VolumeSize: 1 << 30}
			sim.Run(t, Engine, sim.Options{Spec: spec}, func(t *testing.T, c *sim.Cluster) {
				c.Settle()
				c.Wipe(c.Status().Members[0].Name)
				c.PutBackRecord(c.Records()[age])
				if c.Wait(30 * time.Second); c.Failure() != nil || c.Status().DataLossToken == "" {
					t.Fatalf("%v; status says: %s", c.Failure(), c.Summary())
				}
			})
		})
	}
}
