// Package driver is what the CSI driver's node and controller halves have in common.
package driver

import (
	"context"

	"github.com/container-storage-interface/spec/lib/go/csi"

	"drover.dev/drover/internal/build"
	"drover.dev/drover/internal/engine/gluster/share"
)

// Identity is the CSI Identity service. The specification wants the same answers from both halves.
type Identity struct {
	csi.UnimplementedIdentityServer
}

// GetPluginInfo names the driver.
func (Identity) GetPluginInfo(context.Context, *csi.GetPluginInfoRequest) (*csi.GetPluginInfoResponse, error) {
	return &csi.GetPluginInfoResponse{Name: share.Driver, VendorVersion: build.Version}, nil
}

// GetPluginCapabilities says that volumes are provisioned, and grow while in use.
func (Identity) GetPluginCapabilities(context.Context, *csi.GetPluginCapabilitiesRequest) (*csi.GetPluginCapabilitiesResponse, error) {
	return &csi.GetPluginCapabilitiesResponse{Capabilities: []*csi.PluginCapability{
		{Type: &csi.PluginCapability_Service_{Service: &csi.PluginCapability_Service{Type: csi.PluginCapability_Service_CONTROLLER_SERVICE}}},
		{Type: &csi.PluginCapability_VolumeExpansion_{VolumeExpansion: &csi.PluginCapability_VolumeExpansion{Type: csi.PluginCapability_VolumeExpansion_ONLINE}}},
	}}, nil
}

// Probe always succeeds: a pool in trouble is no reason to restart the plugin that serves the others.
func (Identity) Probe(context.Context, *csi.ProbeRequest) (*csi.ProbeResponse, error) {
	return &csi.ProbeResponse{}, nil
}
