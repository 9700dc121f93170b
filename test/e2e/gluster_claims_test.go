//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/glustertest"
)

func nodeName(t *testing.T, n int) string {
	t.Helper()
	nodes := harness.Nodes(t)
	return nodes[n%len(nodes)].Name
}

func awaitOutput(t *testing.T, what, want string, output func() string) {
	t.Helper()
	harness.Await(t, what, func() error {
		if got := strings.TrimSpace(output()); got != want {
			return fmt.Errorf("it is %q, not %q", got, want)
		}
		return nil
	})
}

func expectFailure(t *testing.T, user glustertest.User, script, cause string) {
	t.Helper()
	if _, err := user.Try(script); err == nil || !strings.Contains(err.Error(), cause) {
		t.Fatalf("want %q to fail with %q, got: %v", script, cause, err)
	}
}

func TestCoreGlusterTwoPoolsOfOneName(t *testing.T) {
	t.Parallel()
	apps := harness.NewNamespace(t)
	var pools []*glustertest.Pool
	for _, namespace := range harness.PoolNamespaces {
		pools = append(pools, glustertest.Watched(t, harness.NamedNamespace(t, namespace), "storage"))
	}
	for _, p := range pools {
		p.Create(t, "deletionPolicy: Delete")
	}
	var writers, readers []glustertest.User
	for _, p := range pools {
		p.AwaitReady(t)
		claim := glustertest.NewClaim(t, apps, p.Class(), p.Namespace.Name, "100Mi")
		writer, reader := claim.Use(t, nodeName(t, 0)), claim.Use(t, nodeName(t, 1))
		writer.Run(t, "echo hello >"+p.Namespace.Name)
		expectEqual(t, "what another node reads", reader.Run(t, "echo again >>"+p.Namespace.Name+"; cat *"), "hello\nagain")
		writers, readers = append(writers, writer), append(readers, reader)
	}
	for i, p := range pools {
		expectEqual(t, "the files on a brick", p.OnMember(t, 0, `find "$brick/claims" -type f -printf '%f\n'`), p.Namespace.Name)
		awaitOutput(t, "the file on the first node", "hello\nagain", func() string { return writers[i].Run(t, "cat *") })
	}
	files := glustertest.StartLedger(t, writers[1], readers[1])
	doomed := pools[0]

	doomed.Step(t, "a pool that has volumes is not deleted", func(t *testing.T) {
		_, err := harness.TryKubectl("-n", doomed.Namespace.Name, "delete", "glusterpool", doomed.Name, "--cascade=foreground", "--wait=false")
		if err == nil || !strings.Contains(strings.ToLower(err.Error()), "foreground") {
			t.Fatalf("want foreground deletion refused, got: %v", err)
		}
		harness.Must(t, doomed.TryDelete())
		doomed.AwaitCondition(t, harness.Stalled, true, apps.Name+"/"+doomed.Namespace.Name)
		readers[0].Run(t, "dd if=/dev/zero of=more count=1 conv=fsync")
	})
	doomed.Step(t, "it goes with its last claim", func(t *testing.T) {
		harness.DeletePods(t, *writers[0].Pod, *readers[0].Pod)
		apps.Kubectl(t, "delete", "pvc", doomed.Namespace.Name)
		harness.Await(t, "the pool to go", func() error {
			if _, err := doomed.Read(); !apierrors.IsNotFound(err) {
				return errors.Join(err, errors.New("it is still there"))
			}
			return nil
		})
		awaitOutput(t, "what is left", "", func() string {
			return doomed.Namespace.Kubectl(t, "get", "pods,pvc,services,secrets,networkpolicies", "-o", "name") +
				harness.Kubectl(t, "get", "storageclass", doomed.Class(), "--ignore-not-found", "-o", "name")
		})
		pools[1].AwaitReady(t)
		files.CheckUnbroken(t)
	})
}

func TestGlusterClaims(t *testing.T) {
	p, apps := glustertest.Start(t, "storage: {size: 1Gi}"), harness.NewNamespace(t)
	small := glustertest.NewClaim(t, apps, p.Class(), "small", "20Mi")
	user := small.Use(t, nodeName(t, 0))
	const fill, add = "dd if=/dev/zero of=big bs=128K count=800 conv=fsync", "dd if=/dev/zero of=next bs=128K count=16 conv=fsync"
	awaitWrites := func(t *testing.T) {
		t.Helper()
		harness.Await(t, "a write", func() error { _, err := user.Try(add); return err })
	}

	p.Step(t, "fsGroup", func(t *testing.T) {
		expectEqual(t, "the group and mode", user.Run(t, "mkdir folder; stat -c '%g %a' . folder"), fmt.Sprintf("%d 2775\n%[1]d 2755", glustertest.Group))
	})
	p.Step(t, "a full claim takes writes again once files are deleted", func(t *testing.T) {
		expectFailure(t, user, fill, "quota exceeded")
		expectFailure(t, user, add, "quota exceeded")
		t.Log("bytes in a claim of 20Mi:", user.Run(t, "stat -c %s big"))
		user.Run(t, "rm -f big next")
		awaitWrites(t)
	})
	p.Step(t, "or once it is expanded", func(t *testing.T) {
		expectFailure(t, user, "rm next; "+fill, "quota exceeded")
		expectFailure(t, user, add, "quota exceeded")
		small.Resize(t, "60Mi")
		small.AwaitBound(t)
		awaitWrites(t)
		expectEqual(t, "the size that df shows", user.Run(t, "df --output=size -BM . | tail -1"), "60M")
	})
	p.Step(t, "usage reaches status and the kubelet", func(t *testing.T) {
		harness.Await(t, "usage in status", func() error {
			var used int
			status := p.Status(t)
			if _, err := fmt.Sscanf(status.Used, "%dMi", &used); err != nil || used < 20 || used > 30 || status.Claims != 1 || status.Capacity != "1Gi" || status.Free != "964Mi" {
				return fmt.Errorf("status is %+v", status)
			}
			return nil
		})
		harness.AwaitWithin(t, 2*harness.Deadline, "the kubelet's statistics", func() error {
			summary := harness.Kubectl(t, "get", "--raw", "/api/v1/nodes/"+nodeName(t, 0)+"/proxy/stats/summary")
			if !strings.Contains(strings.ReplaceAll(summary, " ", ""), fmt.Sprintf(`"capacityBytes":%d`, 60<<20)) {
				return errors.New("they show no volume of 60Mi")
			}
			return nil
		})
	})
	p.Step(t, "read-only mounts and other access modes", func(t *testing.T) {
		viewer := small.Use(t, nodeName(t, 1), func(pod *corev1.PodSpec) { pod.Volumes[0].PersistentVolumeClaim.ReadOnly = true })
		expectEqual(t, "what it sees", viewer.Run(t, "ls"), "big\nfolder\nnext")
		expectFailure(t, viewer, "touch no", "Read-only")
		withMode := func(name string, mode corev1.PersistentVolumeAccessMode) glustertest.User {
			only := func(claim *corev1.PersistentVolumeClaimSpec) { claim.AccessModes[0] = mode }
			return glustertest.NewClaim(t, apps, p.Class(), name, "10Mi", only).Use(t, nodeName(t, 2))
		}
		expectEqual(t, "the files of a new claim", withMode("once", corev1.ReadWriteOnce).Run(t, "touch own; ls"), "own")
		expectFailure(t, withMode("readers", corev1.ReadOnlyMany), "touch no", "Read-only")
	})
	p.Step(t, "a block claim is refused", func(t *testing.T) {
		block := func(claim *corev1.PersistentVolumeClaimSpec) { claim.VolumeMode = new(corev1.PersistentVolumeBlock) }
		glustertest.NewClaim(t, apps, p.Class(), "block", "10Mi", block).AwaitEvent(t, "block volumes are not offered")
	})
	p.Step(t, "a claim that is too large waits until the pool's volumes grow", func(t *testing.T) {
		large := glustertest.NewClaim(t, apps, p.Class(), "large", "1500Mi")
		large.AwaitEvent(t, "needs 1500Mi.* 944Mi of free space")
		p.Edit(t, "storage: {size: 2Gi}")
		large.AwaitBound(t)
	})
	p.Step(t, "a volume outlives its claim under Retain", func(t *testing.T) {
		p.Edit(t, "storageClass: {name: kept, reclaimPolicy: Retain}")
		p.AwaitReady(t)
		expectEqual(t, "the classes", harness.Kubectl(t, "get", "storageclass", "-l", "drover.dev/namespace="+p.Namespace.Name, "-o", "jsonpath={.items[*].metadata.name}"), "kept")
		volume := glustertest.NewClaim(t, apps, "kept", "kept", "10Mi").AwaitBound(t)
		apps.Kubectl(t, "delete", "pvc", "kept")
		harness.Hold(t, quietPeriod, "the volume stays", func() error { _, err := harness.TryKubectl("get", "pv", volume); return err })
		harness.Kubectl(t, "patch", "pv", volume, "-p", `{"spec":{"persistentVolumeReclaimPolicy":"Delete"}}`)
		awaitOutput(t, "its directory", "", func() string { return p.OnMember(t, 0, `find "$brick/claims" -name `+volume) })
	})
	p.Step(t, "pods get their files back after the mounter of their node restarts", func(t *testing.T) {
		mounted := func(edit func(*corev1.VolumeMount)) glustertest.User {
			return small.Use(t, nodeName(t, 1), func(pod *corev1.PodSpec) { edit(&pod.Containers[0].VolumeMounts[0]) })
		}
		plain := small.Use(t, nodeName(t, 1))
		plain.Run(t, "mkdir part; echo inside >part/note; echo outside >note")
		viewer := mounted(func(mount *corev1.VolumeMount) { mount.ReadOnly = true })
		partial := mounted(func(mount *corev1.VolumeMount) { mount.SubPath = "part" })
		follower := mounted(func(mount *corev1.VolumeMount) { mount.MountPropagation = new(corev1.MountPropagationHostToContainer) })
		for range 2 {
			p.Namespace.Kubectl(t, "delete", "pods", "-l", "drover.dev/mounter-of", "--field-selector", "spec.nodeName="+nodeName(t, 1))
			for _, user := range []glustertest.User{plain, follower, partial} {
				harness.Await(t, "the new mount", func() error { _, err := user.Try("touch note"); return err })
			}
			harness.Await(t, "the new read-only mount", func() error { _, err := viewer.Try("cat note"); return err })
			expectFailure(t, viewer, "touch no", "Read-only")
			expectEqual(t, "the note in the subPath", partial.Run(t, "cat note"), "inside")
		}
		apps.Kubectl(t, "delete", "pods", "--all", "--timeout=90s")
	})
}

func TestGlusterRefusals(t *testing.T) {
	outside := glustertest.Watched(t, harness.NewNamespace(t), "storage")
	outside.Create(t, "members: 3")
	outside.AwaitCondition(t, harness.Stalled, true, "gluster.namespaces", outside.Namespace.Name)
	expectEqual(t, "what was made for it", outside.Namespace.Kubectl(t, "get", "statefulsets,daemonsets,pvc", "-o", "name"), "")
	expectEqual(t, "its class", harness.Kubectl(t, "get", "storageclass", outside.Class(), "--ignore-not-found"), "")

	theirs := strings.Fields(harness.Kubectl(t, "get", "storageclass", "-l", "!drover.dev/kind", "-o", "jsonpath={.items[*].metadata.name}"))[0]
	describe := func() string { return harness.Kubectl(t, "get", "storageclass", theirs, "-o", "yaml") }
	before := describe()
	p := glustertest.Watched(t, harness.NamedNamespace(t, harness.PoolNamespaces[0]), "storage")
	p.Create(t, "storageClass: {name: "+theirs+"}")
	p.Step(t, "another's StorageClass is left alone", func(t *testing.T) {
		p.AwaitCondition(t, harness.Stalled, true, "StorageClass "+theirs+" exists")
		p.AwaitCondition(t, harness.Available, true)
		p.Edit(t, "storageClass: {name: null}")
		p.AwaitReady(t)
		expectEqual(t, "the class", describe(), before)
	})
	p.Step(t, "specs", func(t *testing.T) {
		p.ExpectRefusal(t, "members: 4", "multiple of 3")
		p.ExpectRefusal(t, "storage: {ephemeral: true}", "ephemeral")
		p.ExpectRefusal(t, "config: {cluster.quorum-type: none}", "owned by Drover")
		p.ExpectRefusal(t, "config: null, podTemplate: {spec: {securityContext: {fsGroup: 5}}}", "fsGroup")
		p.ExpectRefusal(t, "podTemplate: null, config: {performance.cache-size: lots}", `invalid number format "lots"`)
	})
	p.Step(t, "an option is set live, and reset", func(t *testing.T) {
		option := func() string {
			return p.OnMember(t, 1, `gluster volume info | sed -n 's/^performance.cache-size: //p'`)
		}
		p.Edit(t, "config: {performance.cache-size: 64MB}")
		p.AwaitReady(t)
		expectEqual(t, "the option", option(), "64MB")
		p.Edit(t, "config: null")
		p.AwaitReady(t)
		expectEqual(t, "the option", option(), "")
	})
}
