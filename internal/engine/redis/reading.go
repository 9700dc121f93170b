package redis

import (
	"encoding/json"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/engine/redis/plan"
	"drover.dev/drover/internal/lifecycle"
	"drover.dev/drover/internal/pki"
	"drover.dev/drover/internal/workload"
)

// wish holds what both kinds ask. Hosts returns what a member's certificate must name beyond its pod and the client Service.
func (f *family) wish(site *engine.Site, snapshot *lifecycle.Snapshot, hosts func(*lifecycle.Member) []string) plan.Wish {
	wish := plan.Wish{Config: f.configAt(site), Logins: f.logins(site), Timeout: f.failoverTimeout(), Addresses: map[string]node.Announce{}}
	if site.TLS.HasCertificates() {
		wish.Certificate = func(m *lifecycle.Member) pki.Issued {
			return site.Certificates.Wanted(append(site.MemberHosts(m.Name), hosts(m)...), snapshot.Now)
		}
	}
	return wish
}

// outsideAddress is zero until the member's Service has one of the type that the spec asks for.
func outsideAddress(site *engine.Site, m *lifecycle.Member, expose *v1.Expose) (address node.Announce) {
	if service := site.Services[m.Name]; service != nil && expose != nil && service.Spec.Type == expose.Type {
		address.Host, address.Port = workload.OutsideAddress(service, m)
	}
	return address
}

func parse(facts json.RawMessage) (*plan.Observed, error) {
	observed := &plan.Observed{}
	if err := json.Unmarshal(facts, &observed.Facts); err != nil {
		return nil, err
	}
	observed.Server = node.ParseInfo(observed.Info)
	var err error
	if observed.Roster == nil {
		observed.Peers, observed.Handshakes, err = node.ParseNodes(observed.Nodes)
	} else if observed.Info != "" {
		observed.Peers = observed.Roster.View()
	}
	return observed, err
}
