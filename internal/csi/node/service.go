//go:build linux

// Package node is the CSI plugin on each node. It binds claims' directories from the pools' mounts into pods.
//
// It holds no state and no FUSE client, so restarting it disturbs no mount.
package node

import (
	"context"
	"errors"
	"os"
	"path"
	"strings"
	"time"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"golang.org/x/sys/unix"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"drover.dev/drover/internal/csi/driver"
	"drover.dev/drover/internal/engine/gluster/share"
)

type service struct {
	csi.UnimplementedNodeServer
	nodeName, kubeletDir string
	// poolType is the file system type of a pool's mount.
	poolType string
	// targets are being mounted or unmounted. calls wait for a pool, and never hold up an unmount.
	targets, calls busySet
	// containersCheckedAt belongs to renew.
	containersCheckedAt time.Time
}

func (s *service) NodeGetInfo(context.Context, *csi.NodeGetInfoRequest) (*csi.NodeGetInfoResponse, error) {
	return &csi.NodeGetInfoResponse{NodeId: s.nodeName}, nil
}

func (s *service) NodeGetCapabilities(context.Context, *csi.NodeGetCapabilitiesRequest) (*csi.NodeGetCapabilitiesResponse, error) {
	return &csi.NodeGetCapabilitiesResponse{Capabilities: []*csi.NodeServiceCapability{
		{Type: &csi.NodeServiceCapability_Rpc{Rpc: &csi.NodeServiceCapability_RPC{Type: csi.NodeServiceCapability_RPC_GET_VOLUME_STATS}}},
		{Type: &csi.NodeServiceCapability_Rpc{Rpc: &csi.NodeServiceCapability_RPC{Type: csi.NodeServiceCapability_RPC_VOLUME_CONDITION}}},
	}}, nil
}

func (s *service) NodePublishVolume(ctx context.Context, request *csi.NodePublishVolumeRequest) (*csi.NodePublishVolumeResponse, error) {
	capability := request.GetVolumeCapability()
	switch {
	case request.GetVolumeId() == "":
		return nil, driver.Missing("volume_id")
	case request.GetTargetPath() == "":
		return nil, driver.Missing("target_path")
	}
	if err := driver.CheckCapability(capability); err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	handle, err := share.ParseHandle(request.GetVolumeId())
	if err != nil {
		return nil, status.Error(codes.NotFound, err.Error())
	}
	set, mode := attributes(capability.GetMount().GetMountFlags()), capability.GetAccessMode().GetMode()
	if request.GetReadonly() || mode == csi.VolumeCapability_AccessMode_SINGLE_NODE_READER_ONLY || mode == csi.VolumeCapability_AccessMode_MULTI_NODE_READER_ONLY {
		set |= unix.MOUNT_ATTR_RDONLY
	}
	if err := s.publish(ctx, binding{handle: handle, target: path.Clean(request.GetTargetPath()), attributes: set}); err != nil {
		return nil, err
	}
	return &csi.NodePublishVolumeResponse{}, nil
}

func (s *service) NodeUnpublishVolume(_ context.Context, request *csi.NodeUnpublishVolumeRequest) (*csi.NodeUnpublishVolumeResponse, error) {
	switch {
	case request.GetVolumeId() == "":
		return nil, driver.Missing("volume_id")
	case request.GetTargetPath() == "":
		return nil, driver.Missing("target_path")
	}
	target := path.Clean(request.GetTargetPath())
	if !s.targets.enter(target) {
		return nil, errTargetBusy
	}
	defer s.targets.leave(target)
	if err := unbind(target); err != nil {
		return nil, status.Errorf(codes.Internal, "unmount and remove %s: %v", target, err)
	}
	return &csi.NodeUnpublishVolumeResponse{}, nil
}

var errTargetBusy = status.Error(codes.Aborted, "another call is working on this target")

// binding is a claim's directory at a path in a pod's folder.
type binding struct {
	handle     share.Handle
	target     string
	attributes uint64
	// onlyRenew keeps a target that has been unpublished meanwhile from coming back.
	onlyRenew bool
}

func (s *service) poolMountPoint(pool share.Pool) string {
	return path.Join(pool.NodeDir(s.kubeletDir), share.MountPoint)
}

func (s *service) publish(ctx context.Context, b binding) error {
	mounts, err := readMounts()
	if err != nil {
		return status.Errorf(codes.Internal, "read the mount table: %v", err)
	}
	pool := mounts[s.poolMountPoint(b.handle.Pool)]
	if pool == nil || pool.FSType != s.poolType {
		return status.Errorf(codes.Unavailable, "pool %s is not mounted on node %s; see its mounter pod there", b.handle.Pool, s.nodeName)
	}
	directory, err := await(ctx, &s.calls, "open "+connection(pool)+b.target,
		func() (int, error) { return openClaim(pool.Mountpoint, b.handle.Directory) }, closeDescriptor)
	switch {
	case errors.Is(err, unix.ENOENT):
		return status.Errorf(codes.NotFound, "pool %s has no directory %s", b.handle.Pool, b.handle.Directory)
	case errors.Is(err, unix.ENOTDIR):
		return status.Errorf(codes.FailedPrecondition, "%s in pool %s is not a directory", b.handle.Directory, b.handle.Pool)
	case err != nil:
		return status.Errorf(codes.Unavailable, "open directory %s of pool %s on node %s: %v", b.handle.Directory, b.handle.Pool, s.nodeName, err)
	}
	defer closeDescriptor(directory)
	return s.attach(b, directory, connection(pool))
}

// attach covers a mount from an earlier connection and does not remove it. So the target is never
// a bare folder on the node's disk, and containers with HostToContainer propagation get the new mount.
func (s *service) attach(b binding, directory int, poolConnection string) error {
	if !s.targets.enter(b.target) {
		return errTargetBusy
	}
	defer s.targets.leave(b.target)
	mounts, err := readMounts()
	if err != nil {
		return status.Errorf(codes.Internal, "read the mount table: %v", err)
	}
	switch present := mounts[b.target]; {
	case present == nil && b.onlyRenew:
		return nil
	case present == nil:
		if err := os.Mkdir(b.target, 0o750); err != nil && !errors.Is(err, os.ErrExist) {
			return status.Error(codes.Internal, err.Error())
		}
	case !shows(present, b.handle):
		return status.Errorf(codes.AlreadyExists, "something else is mounted on %s", b.target)
	case (attributes(strings.Split(present.Options, ","))^b.attributes)&(unix.MOUNT_ATTR_RDONLY|unix.MOUNT_ATTR_NOEXEC) != 0:
		return status.Errorf(codes.AlreadyExists, "the volume is mounted on %s with other options: %s", b.target, present.Options)
	case connection(present) == poolConnection:
		return nil
	}
	if err := bind(directory, b.target, b.attributes); err != nil {
		return status.Errorf(codes.Internal, "mount on %s: %v", b.target, err)
	}
	return nil
}
