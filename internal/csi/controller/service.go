// Package controller is the CSI Controller service: a volume is a directory with a size limit in a pool.
package controller

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"drover.dev/drover/internal/csi/driver"
	"drover.dev/drover/internal/engine/gluster/share"
)

// defaultSize is for a request that names none. Kubernetes always names one.
const defaultSize = 1 << 30

// Directories carries out the verbs of package share in a pool.
type Directories interface {
	Create(context.Context, share.Pool, share.Directory) (share.Directory, error)
	Raise(context.Context, share.Pool, share.Directory) (share.Directory, error)
	Remove(context.Context, share.Pool, share.Removal) error
	List(context.Context, share.Pool) ([]string, error)
}

// Service is a csi.ControllerServer and a csi.IdentityServer. Its caller decides whether the pool has room.
type Service struct {
	csi.UnimplementedControllerServer
	driver.Identity
	directories Directories
}

// New returns the service.
func New(directories Directories) *Service { return &Service{directories: directories} }

// PoolOf reads a StorageClass's parameters.
func PoolOf(parameters map[string]string) (share.Pool, error) {
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		if name != share.PoolParameter {
			return share.Pool{}, fmt.Errorf("parameter %q is unknown; the only one is %q", name, share.PoolParameter)
		}
	}
	pool, err := share.ParsePool(parameters[share.PoolParameter])
	if err != nil {
		return pool, fmt.Errorf("parameter %q: %w", share.PoolParameter, err)
	}
	return pool, nil
}

// ControllerGetCapabilities offers creation, deletion and expansion.
func (s *Service) ControllerGetCapabilities(context.Context, *csi.ControllerGetCapabilitiesRequest) (*csi.ControllerGetCapabilitiesResponse, error) {
	return &csi.ControllerGetCapabilitiesResponse{Capabilities: []*csi.ControllerServiceCapability{
		{Type: &csi.ControllerServiceCapability_Rpc{Rpc: &csi.ControllerServiceCapability_RPC{Type: csi.ControllerServiceCapability_RPC_CREATE_DELETE_VOLUME}}},
		{Type: &csi.ControllerServiceCapability_Rpc{Rpc: &csi.ControllerServiceCapability_RPC{Type: csi.ControllerServiceCapability_RPC_EXPAND_VOLUME}}},
	}}, nil
}

// CreateVolume makes the directory.
func (s *Service) CreateVolume(ctx context.Context, request *csi.CreateVolumeRequest) (*csi.CreateVolumeResponse, error) {
	switch {
	case request.GetName() == "":
		return nil, driver.Missing("name")
	case len(request.GetVolumeCapabilities()) == 0:
		return nil, driver.Missing("volume_capabilities")
	case request.GetVolumeContentSource() != nil:
		return nil, status.Error(codes.InvalidArgument, "a volume cannot be made from a snapshot or another volume")
	case len(request.GetMutableParameters()) > 0:
		return nil, status.Error(codes.InvalidArgument, "there are no mutable parameters")
	}
	pool, poolErr := PoolOf(request.GetParameters())
	size, sizeErr := sizeIn(request.GetCapacityRange())
	if err := cmp.Or(checkCapabilities(request.GetVolumeCapabilities()), poolErr, sizeErr); err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	handle := share.Handle{Pool: pool, Directory: directoryFor(request.GetName())}
	made, err := s.directories.Create(ctx, pool, share.Directory{Name: handle.Directory, Limit: size})
	if err != nil {
		return nil, unavailable(pool, err)
	}
	if bounds := request.GetCapacityRange(); made.Limit < bounds.GetRequiredBytes() || exceeds(made.Limit, bounds) {
		return nil, status.Errorf(codes.AlreadyExists, "volume %s exists with a size of %d bytes", handle, made.Limit)
	}
	return &csi.CreateVolumeResponse{Volume: &csi.Volume{VolumeId: handle.String(), CapacityBytes: made.Limit}}, nil
}

// DeleteVolume removes the directory with its files.
func (s *Service) DeleteVolume(ctx context.Context, request *csi.DeleteVolumeRequest) (*csi.DeleteVolumeResponse, error) {
	if request.GetVolumeId() == "" {
		return nil, driver.Missing("volume_id")
	}
	// What is no handle names no volume, and deleting none succeeds.
	if handle, err := share.ParseHandle(request.GetVolumeId()); err == nil {
		if err := s.directories.Remove(ctx, handle.Pool, share.Removal{Name: handle.Directory}); err != nil {
			return nil, unavailable(handle.Pool, err)
		}
	}
	return &csi.DeleteVolumeResponse{}, nil
}

// ControllerExpandVolume raises the limit, which mounts see at once.
func (s *Service) ControllerExpandVolume(ctx context.Context, request *csi.ControllerExpandVolumeRequest) (*csi.ControllerExpandVolumeResponse, error) {
	bounds := request.GetCapacityRange()
	switch {
	case request.GetVolumeId() == "":
		return nil, driver.Missing("volume_id")
	case bounds.GetRequiredBytes() == 0 && bounds.GetLimitBytes() == 0:
		return nil, driver.Missing("capacity_range")
	}
	size, err := sizeIn(bounds)
	if err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	if size, err = s.raise(ctx, request.GetVolumeId(), size); err != nil {
		return nil, err
	}
	if exceeds(size, bounds) {
		return nil, status.Errorf(codes.OutOfRange, "the volume has %d bytes and cannot shrink", size)
	}
	return &csi.ControllerExpandVolumeResponse{CapacityBytes: size, NodeExpansionRequired: false}, nil
}

// ValidateVolumeCapabilities confirms every access mode of a mounted volume.
func (s *Service) ValidateVolumeCapabilities(ctx context.Context, request *csi.ValidateVolumeCapabilitiesRequest) (*csi.ValidateVolumeCapabilitiesResponse, error) {
	switch {
	case request.GetVolumeId() == "":
		return nil, driver.Missing("volume_id")
	case len(request.GetVolumeCapabilities()) == 0:
		return nil, driver.Missing("volume_capabilities")
	}
	if _, err := s.raise(ctx, request.GetVolumeId(), 0); err != nil {
		return nil, err
	}
	verdict := &csi.ValidateVolumeCapabilitiesResponse{}
	if objection := checkCapabilities(request.GetVolumeCapabilities()); objection != nil {
		verdict.Message = objection.Error()
	} else {
		verdict.Confirmed = &csi.ValidateVolumeCapabilitiesResponse_Confirmed{VolumeCapabilities: request.GetVolumeCapabilities()}
	}
	return verdict, nil
}

func (s *Service) raise(ctx context.Context, volumeID string, size int64) (int64, error) {
	handle, err := share.ParseHandle(volumeID)
	if err != nil {
		return 0, status.Error(codes.NotFound, err.Error())
	}
	raised, err := s.directories.Raise(ctx, handle.Pool, share.Directory{Name: handle.Directory, Limit: size})
	switch {
	case err != nil:
		return 0, unavailable(handle.Pool, err)
	case raised.Limit == 0:
		return 0, status.Errorf(codes.NotFound, "pool %s has no directory %s", handle.Pool, handle.Directory)
	}
	return raised.Limit, nil
}

func directoryFor(volumeName string) string {
	if share.ValidName(volumeName) {
		return volumeName
	}
	sum := sha256.Sum256([]byte(volumeName))
	return fmt.Sprintf("hash-%x", sum[:20])
}

func sizeIn(bounds *csi.CapacityRange) (int64, error) {
	least, most := bounds.GetRequiredBytes(), bounds.GetLimitBytes()
	if least < 0 || most < 0 || exceeds(least, bounds) {
		return 0, fmt.Errorf("no size is at least %d and at most %d bytes", least, most)
	}
	return cmp.Or(least, min(most, defaultSize), defaultSize), nil
}

func exceeds(size int64, bounds *csi.CapacityRange) bool {
	return bounds.GetLimitBytes() > 0 && size > bounds.GetLimitBytes()
}

func checkCapabilities(capabilities []*csi.VolumeCapability) error {
	for _, capability := range capabilities {
		if err := driver.CheckCapability(capability); err != nil {
			return err
		}
	}
	return nil
}

func unavailable(pool share.Pool, err error) error {
	return status.Errorf(codes.Unavailable, "pool %s: %v", pool, err)
}
