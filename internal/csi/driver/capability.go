package driver

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// mountOptions are those that a bind mount can have by itself. Others would change the mount that all claims share.
var mountOptions = []string{"noatime", "nodev", "nodiratime", "noexec", "nosuid", "ro"}

// ErrBlock refuses raw block access.
var ErrBlock = errors.New("block volumes are not offered; use volumeMode Filesystem")

// CheckCapability says why a volume cannot be used in that way.
func CheckCapability(capability *csi.VolumeCapability) error {
	switch {
	case capability.GetBlock() != nil:
		return ErrBlock
	case capability.GetMount() == nil:
		return errors.New("the volume capability has no access type")
	case capability.GetAccessMode().GetMode() == csi.VolumeCapability_AccessMode_UNKNOWN:
		return errors.New("the volume capability has no access mode")
	}
	return CheckMountOptions(capability.GetMount().GetMountFlags())
}

// CheckMountOptions names the first option that is not offered.
func CheckMountOptions(options []string) error {
	for _, option := range options {
		if !slices.Contains(mountOptions, option) {
			return fmt.Errorf("mount option %q is not offered; use only %s", option, strings.Join(mountOptions, ", "))
		}
	}
	return nil
}

// Missing refuses a request that lacks a field.
func Missing(field string) error {
	return status.Errorf(codes.InvalidArgument, "%s is required", field)
}
