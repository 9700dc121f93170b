package member

import (
	"testing"

	"drover.dev/drover/internal/tlsstage"
)

func TestAnnouncedPortsFollowTheStageOfTLS(t *testing.T) {
	for stage, want := range map[tlsstage.Stage][2]string{
		tlsstage.Off: {"30001", "6380"}, tlsstage.Offered: {"30001", "6380"}, tlsstage.Preferred: {"30001", "30001"}, tlsstage.Required: {"0", "30001"},
	} {
		expectSettings(t, string(stage), ports(30001, stage, true), directives{"cluster-announce-port": want[0], "cluster-announce-tls-port": want[1]})
	}
}
