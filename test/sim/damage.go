package sim

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/lifecycle"
)

const recordKey = "record.json"

// Wipe kills a member and empties its disk. The claim stays, so nothing in Kubernetes tells of it.
func (c *Cluster) Wipe(member string) {
	if claim := c.claim(member); claim != nil {
		c.killUser(claim, PowerCut)
		c.spoiltAt = c.Now()
		c.Model.Destroy(claim, false)
		claim.Disk.do(func() { claim.Disk.root, claim.Disk.full = newFolder(), false })
	}
}

func (c *Cluster) killUser(claim *Volume, blow Blow) {
	if user := claim.user; user != nil && user.pod.container == user {
		c.kill(user.pod, blow)
	}
}

// FillDisk leaves no room on a member's volume until that grows. Only one that has been used for data can fill.
func (c *Cluster) FillDisk(member string) {
	if claim := c.claim(member); claim != nil && claim.size >= c.spec.VolumeSize && len(claim.Disk.Files("")) > len(claim.Disk.Files("drover")) {
		c.spoiltAt = c.Now()
		c.Model.Spoil(claim)
		claim.Disk.do(func() { claim.Disk.full = true })
	}
}

// flaws are the ways in which a file is damaged. Nil means that it is missing.
var flaws = []struct {
	name  string
	spoil func([]byte) []byte
}{
	{"cut short", func(text []byte) []byte { return append([]byte{}, text[:len(text)/2]...) }},
	{"missing", func([]byte) []byte { return nil }},
	{"empty", func([]byte) []byte { return []byte{} }},
	{"longer by zeros", func(text []byte) []byte { return slices.Concat(text, make([]byte, 64)) }},
	{"garbled", func(text []byte) []byte {
		return slices.Concat(text[:len(text)/3], []byte(strings.Repeat("\xa5", len(text)/4)), text[len(text)/3+len(text)/4:], []byte{})
	}},
}

// Damage crashes a member's server, and perhaps all others, and then spoils one of its files: half of the time the largest of the engine's.
func (c *Cluster) Damage(member string, allCrash bool, pick int) {
	claim := c.claim(member)
	if claim == nil {
		return
	}
	victims := slices.DeleteFunc(slices.Clone(c.claims), func(other *Volume) bool { return other != claim && !allCrash })
	for _, victim := range victims {
		c.killUser(victim, ServerCrash)
	}
	// The agents have seen their servers end by then, and have not started them again.
	c.After(50*time.Millisecond, func() {
		for _, victim := range victims {
			c.killUser(victim, ContainerKill)
		}
		d := claim.Disk
		names := slices.DeleteFunc(d.Files(""), func(name string) bool {
			return strings.HasPrefix(name, protocol.AsideDir) || pick%2 == 0 && strings.HasPrefix(name, "drover/")
		})
		if len(names) == 0 || d.Full() {
			return
		}
		name, flaw := choose(names, c.Roll(len(names))), choose(flaws, pick/2)
		if pick%2 == 0 {
			name = slices.MaxFunc(names, func(a, b string) int { return len(d.Text(a)) - len(d.Text(b)) })
		}
		c.Notef("event", "  %s of %s is %s", name, member, flaw.name)
		c.spoiltAt, c.faultAt = c.Now(), c.Now()
		if !strings.HasPrefix(name, "drover/") {
			c.Model.Spoil(claim)
		}
		text := flaw.spoil([]byte(d.Text(name)))
		if d.Remove(name); text != nil {
			_ = d.Write(name, text) // There is room.
		}
	})
}

// mayForget is false during a downgrade, which only the record refuses while no server answers.
func (c *Cluster) mayForget() bool {
	return c.recordObject() != nil && c.highest.Version != "" && c.highest.CompareSeries(lifecycle.Release{Version: c.spec.Version}) <= 0
}

// LoseRecord deletes the record.
func (c *Cluster) LoseRecord() {
	if c.mayForget() {
		c.Forgetful = true
		c.drop(c.recordObject())
	}
}

// putBackRecord restores an earlier one: half of the time that with which the cluster first settled.
func (c *Cluster) putBackRecord(pick int) {
	if !c.mayForget() {
		return
	}
	older := choose(c.records, c.Roll(len(c.records)))
	if pick%2 == 0 && c.settledRecord != "" {
		older = c.settledRecord
	}
	c.PutBackRecord(older)
}

// Records are all that the operator has written, oldest first.
func (c *Cluster) Records() []string { return c.records }

// PutBackRecord replaces the record with one of Records.
func (c *Cluster) PutBackRecord(older string) {
	c.Forgetful = true
	change(c.World, c.key(c.recordObject().Name), func(record *corev1.ConfigMap) { record.Data[recordKey] = older })
}

// copyNamespace does what Velero does: it copies the cluster, its Secrets and ConfigMaps, and its claims with their files, but no status.
func (c *Cluster) copyNamespace() {
	copied := c.addCluster("copy", c.spec, c)
	moved := func(object client.Object) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: copied.namespace, Name: object.GetName(), Labels: object.GetLabels(), Annotations: object.GetAnnotations()}
	}
	for _, secret := range all[*corev1.Secret](c.store, c.namespace) {
		c.put(&corev1.Secret{ObjectMeta: moved(secret), Type: secret.Type, Data: secret.Data})
	}
	c.put(&corev1.ConfigMap{ObjectMeta: moved(c.recordObject()), Data: c.recordObject().Data})
	for _, claim := range c.claims {
		object := get[*corev1.PersistentVolumeClaim](c.store, claim.key())
		volume := &Volume{Place: claim.Place, Disk: newDisk(c.NewID("volume")), Source: claim}
		volume.Cluster, volume.Disk.root = copied, withDisks(claim.Disk.root.clone)
		copied.addClaim(volume, &corev1.PersistentVolumeClaim{ObjectMeta: moved(object), Spec: corev1.PersistentVolumeClaimSpec{Resources: object.Spec.Resources}})
	}
}

// Volumes are those whose claims exist.
func (c *Cluster) Volumes() []*Volume { return c.claims }
