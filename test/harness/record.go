package harness

import (
	"cmp"
	"fmt"
	"testing"
)

func (c *Cluster) recordName() string {
	return c.Name + "-" + cmp.Or(c.Kind.Suffix, "gluster") + "-record"
}

// Record returns the text of the cluster's record.
func (c *Cluster) Record(t *testing.T) string {
	t.Helper()
	return c.Namespace.Kubectl(t, "get", "configmap", c.recordName(), "-o", `jsonpath={.data.record\.json}`)
}

// PutRecord overwrites it.
func (c *Cluster) PutRecord(t *testing.T, text string) {
	t.Helper()
	c.Namespace.Kubectl(t, "patch", "configmap", c.recordName(), "-p", fmt.Sprintf(`{"data": {"record.json": %q}}`, text))
}

// DeleteRecord deletes it.
func (c *Cluster) DeleteRecord(t *testing.T) {
	t.Helper()
	c.Namespace.Kubectl(t, "delete", "configmap", c.recordName())
}

// AcceptLoss answers the incident that status shows, and waits until the cluster serves again.
func (c *Cluster) AcceptLoss(t *testing.T) {
	t.Helper()
	token := c.Status(t).DataLossToken
	c.Operate(t, "accept-"+token, "type: AcceptDataLoss, confirm: "+token).AwaitEnd(t, Ready)
}
