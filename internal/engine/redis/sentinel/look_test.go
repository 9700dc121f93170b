package sentinel

import "testing"

func TestAPeerThatHasVotedIsStillReached(t *testing.T) {
	for flags, want := range map[string]bool{"sentinel": false, "sentinel,master_down": false, "s_down,sentinel": true, "s_down,o_down,master": true, "slave,disconnected": true} {
		if unreached(flags) != want {
			t.Errorf("%s: unreached is not %t", flags, want)
		}
	}
}
