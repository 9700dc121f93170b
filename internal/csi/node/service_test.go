//go:build linux

package node

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"syscall"
	"testing"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"golang.org/x/sys/unix"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"drover.dev/drover/internal/engine/gluster/share"
)

// inOwnMounts runs the test again in a mount namespace of its own, and reports whether this is that run.
func inOwnMounts(t *testing.T) bool {
	const marker = "DROVER_TEST_OWN_MOUNTS"
	if os.Getenv(marker) != "" {
		return true
	}
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env, child.SysProcAttr = append(os.Environ(), marker+"=1"), &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	switch output, err := child.CombinedOutput(); {
	case errors.Is(err, os.ErrPermission):
		t.Skip("mounting needs root")
	case err != nil:
		t.Fatalf("%v\n%s", err, output)
	}
	return false
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startContainer starts a process that has the only mount of a file, as with a subPath, and returns the way to it.
func startContainer(t *testing.T, file string) string {
	point := path.Join(t.TempDir(), "file")
	must(t, errors.Join(os.WriteFile(point, nil, 0o600), unix.Mount(file, point, "", unix.MS_BIND, "")))
	container := exec.CommandContext(t.Context(), "sleep", "60")
	container.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	must(t, errors.Join(container.Start(), unix.Unmount(point, 0)))
	t.Cleanup(func() { _ = container.Wait() })
	return fmt.Sprintf("/proc/%d/root%s", container.Process.Pid, point)
}

func TestLifeOfAMount(t *testing.T) {
	if !inOwnMounts(t) {
		return
	}
	ctx, s := t.Context(), &service{nodeName: "n", kubeletDir: t.TempDir(), poolType: "tmpfs"}
	pool := s.poolMountPoint(share.Pool{Namespace: "ns", Name: "pool"})
	target := path.Join(s.kubeletDir, "pods/uid/volumes/kubernetes.io~csi/pv/mount")
	must(t, errors.Join(os.MkdirAll(pool, 0o755), os.MkdirAll(path.Dir(target), 0o755)))
	note := fmt.Appendf(nil, `{"driverName":%q,"volumeHandle":"ns/pool/one"}`, share.Driver)
	must(t, os.WriteFile(path.Join(path.Dir(target), "vol_data.json"), note, 0o600))
	mountPool := func(content string) {
		must(t, unix.Mount("pool", pool, "tmpfs", 0, "size=1m"))
		must(t, errors.Join(os.MkdirAll(pool+"/claims/one", 0o755), os.Symlink("one", pool+"/claims/link")))
		must(t, os.WriteFile(pool+"/claims/one/file", []byte(content), 0o600))
	}
	publish := func(want codes.Code, directory string, flags ...string) {
		t.Helper()
		_, err := s.NodePublishVolume(ctx, &csi.NodePublishVolumeRequest{VolumeId: "ns/pool/" + directory, TargetPath: target, VolumeCapability: &csi.VolumeCapability{
			AccessType: &csi.VolumeCapability_Mount{Mount: &csi.VolumeCapability_MountVolume{MountFlags: flags}},
			AccessMode: &csi.VolumeCapability_AccessMode{Mode: csi.VolumeCapability_AccessMode_MULTI_NODE_MULTI_WRITER},
		}})
		if status.Code(err) != want {
			t.Fatalf("publishing %s with %v: got %v, want %v", directory, flags, err, want)
		}
	}
	expect := func(content string) {
		t.Helper()
		mounts, err := readMounts()
		must(t, err)
		got, err := os.ReadFile(target + "/file")
		if string(got) != content || mounts[target].Options != "ro,nosuid,nodev,noatime" {
			t.Fatalf("read %q, %v from %+v", got, err, mounts[target])
		}
	}

	publish(codes.Unavailable, "one")
	mountPool("first")
	publish(codes.NotFound, "two")
	publish(codes.FailedPrecondition, "link")
	publish(codes.InvalidArgument, "one", "suid")
	publish(codes.OK, "one", "ro", "noatime")
	publish(codes.OK, "one", "ro", "noatime")
	publish(codes.AlreadyExists, "one")
	expect("first")
	stats, err := s.NodeGetVolumeStats(ctx, &csi.NodeGetVolumeStatsRequest{VolumeId: "ns/pool/one", VolumePath: target})
	if err != nil || stats.GetUsage()[0].GetTotal() != 1<<20 || stats.GetVolumeCondition().GetAbnormal() {
		t.Fatalf("got %v, %v", stats, err)
	}

	inContainer := startContainer(t, target+"/file")
	for _, content := range []string{"second", "third"} {
		must(t, unix.Unmount(pool, unix.MNT_DETACH))
		mountPool(content)
		s.renew(ctx)
		expect(content)
		if got, err := os.ReadFile(inContainer); string(got) != content {
			t.Fatalf("the container read %q, %v", got, err)
		}
		if err := os.WriteFile(inContainer, nil, 0); !errors.Is(err, unix.EROFS) {
			t.Fatalf("the container's write gave %v", err)
		}
	}

	for range 2 {
		_, err := s.NodeUnpublishVolume(ctx, &csi.NodeUnpublishVolumeRequest{VolumeId: "ns/pool/one", TargetPath: target})
		must(t, err)
	}
	if _, err := os.Stat(target); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the target is left: %v", err)
	}
	must(t, unix.Unmount(pool, unix.MNT_DETACH))
}

func TestHungCallIsNotRepeatedAndItsResultIsDiscarded(t *testing.T) {
	var calls busySet
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	answer, discarded := make(chan int), make(chan int)
	for _, ctx := range []context.Context{ended, t.Context()} {
		_, err := await(ctx, &calls, "key", func() (int, error) { return <-answer, nil }, func(late int) { discarded <- late })
		if !errors.Is(err, errNoAnswer) {
			t.Fatalf("got %v", err)
		}
	}
	answer <- 7
	if late := <-discarded; late != 7 {
		t.Errorf("discarded %d", late)
	}
}
