//go:build linux

package node

import (
	"context"
	"fmt"
	"path"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"golang.org/x/sys/unix"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"drover.dev/drover/internal/csi/driver"
	"drover.dev/drover/internal/engine/gluster/share"
)

func (s *service) NodeGetVolumeStats(ctx context.Context, request *csi.NodeGetVolumeStatsRequest) (*csi.NodeGetVolumeStatsResponse, error) {
	switch {
	case request.GetVolumeId() == "":
		return nil, driver.Missing("volume_id")
	case request.GetVolumePath() == "":
		return nil, driver.Missing("volume_path")
	}
	handle, err := share.ParseHandle(request.GetVolumeId())
	if err != nil {
		return nil, status.Error(codes.NotFound, err.Error())
	}
	mounts, err := readMounts()
	if err != nil {
		return nil, status.Errorf(codes.Internal, "read the mount table: %v", err)
	}
	target := path.Clean(request.GetVolumePath())
	if !shows(mounts[target], handle) {
		return nil, status.Errorf(codes.NotFound, "volume %s is not mounted on %s", handle, target)
	}
	stat, err := await(ctx, &s.calls, "statfs "+connection(mounts[target])+target, func() (stat unix.Statfs_t, err error) {
		err = unix.Statfs(target, &stat)
		return stat, err
	}, nil)
	if err != nil {
		return &csi.NodeGetVolumeStatsResponse{
			// The kubelet drops a reply that has no usage, and the condition with it.
			Usage:           []*csi.VolumeUsage{{Unit: csi.VolumeUsage_BYTES}},
			VolumeCondition: &csi.VolumeCondition{Abnormal: true, Message: fmt.Sprintf("pool %s: %v", handle.Pool, err)},
		}, nil
	}
	bytes := func(blocks uint64) int64 { return int64(blocks) * stat.Frsize }
	return &csi.NodeGetVolumeStatsResponse{
		Usage: []*csi.VolumeUsage{
			{Unit: csi.VolumeUsage_BYTES, Total: bytes(stat.Blocks), Available: bytes(stat.Bavail), Used: bytes(stat.Blocks - stat.Bfree)},
			{Unit: csi.VolumeUsage_INODES, Total: int64(stat.Files), Available: int64(stat.Ffree), Used: int64(stat.Files - stat.Ffree)},
		},
		VolumeCondition: &csi.VolumeCondition{Message: "the volume answers"},
	}, nil
}
