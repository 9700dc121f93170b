package memcached_test

import (
	"strings"
	"testing"

	"drover.dev/drover/examples/memcached"
	"drover.dev/drover/internal/engine"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/test/sim"
)

func blueprintFor(config map[string]string) (engine.Blueprint, error) {
	return memcached.Driver.Blueprint(simulated.Manifest(sim.Spec{Members: 3, Version: "1.6.18", Config: config}), memcached.Driver.Images)
}

func TestRefusedOptions(t *testing.T) {
	for name, want := range map[string]string{"memory-limit": engine.ErrOwned.Error(), "memory-l": "is not one of"} {
		if _, err := blueprintFor(map[string]string{name: "1"}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
}

func TestBindingListsTheRecordsMembers(t *testing.T) {
	blueprint, err := blueprintFor(nil)
	if err != nil {
		t.Fatal(err)
	}
	site := &engine.Site{Kind: "Memcached", Namespace: "shop", Name: "pages", Domain: "cluster.local"}
	services, binding := blueprint.Connections(site, &lifecycle.Record{Groups: []lifecycle.Group{{Name: "memcached", Members: 2}}})
	var names []string
	for _, service := range services {
		names = append(names, service.Name)
	}
	if got, want := strings.Join(names, " "), "pages-memcached pages-memcached-members pages-memcached-0 pages-memcached-1"; got != want {
		t.Errorf("the Services are %q, want %q", got, want)
	}
	want := "pages-memcached-0.shop.svc.cluster.local:11211,pages-memcached-1.shop.svc.cluster.local:11211"
	if got := string(binding.Data["servers"]); got != want {
		t.Errorf("the servers are %q, want %q", got, want)
	}
}
