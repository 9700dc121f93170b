package lifecycle

import (
	"net/netip"

	v1 "drover.dev/drover/api/v1"
)

// networkFits keeps a new cluster from forming over IPv6. One that has formed goes on as it can.
func (p *planner) networkFits() bool {
	for _, m := range p.Members {
		if m.Pod == nil || p.was.Bootstrapped {
			continue
		}
		if address, _ := netip.ParseAddr(m.Pod.IP); address.Is6() {
			p.Report(v1.ReasonIPv6Unsupported, "%s has the address %s, and Drover does not support IPv6; pods need IPv4 as their first address", m.Name, address)
			return false
		}
	}
	return true
}
