//go:build linux

package node

import (
	"context"
	"log/slog"
	"sync/atomic"

	registration "k8s.io/kubelet/pkg/apis/pluginregistration/v1"

	"drover.dev/drover/internal/engine/gluster/share"
)

// registrar answers the kubelet, which calls every socket that appears in its plugins_registry.
type registrar struct {
	registration.UnimplementedRegistrationServer
	endpoint   string
	registered atomic.Bool
}

func (r *registrar) GetInfo(context.Context, *registration.InfoRequest) (*registration.PluginInfo, error) {
	return &registration.PluginInfo{Type: registration.CSIPlugin, Name: share.Driver, Endpoint: r.endpoint, SupportedVersions: []string{"1.0.0"}}, nil
}

func (r *registrar) NotifyRegistrationStatus(_ context.Context, outcome *registration.RegistrationStatus) (*registration.RegistrationStatusResponse, error) {
	r.registered.Store(outcome.GetPluginRegistered())
	if outcome.GetPluginRegistered() {
		slog.Info("registered with the kubelet")
	} else {
		slog.Error("the kubelet refused the plugin", "error", outcome.GetError())
	}
	return &registration.RegistrationStatusResponse{}, nil
}
