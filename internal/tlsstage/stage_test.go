package tlsstage

import (
	"encoding/json"
	"testing"
)

func TestNeighboursReachEachOther(t *testing.T) {
	for _, from := range row {
		for _, goal := range row {
			next := from.Toward(goal)
			for _, pair := range [][2]Stage{{from, next}, {next, from}} {
				caller, called := pair[0], pair[1]
				if caller.UsesTLS() && !called.TakesTLS() || !caller.UsesTLS() && !called.TakesPlaintext() {
					t.Errorf("a member that is %s cannot call one that is %s", caller, called)
				}
				if caller.TakesTLS() && !called.HasCertificates() {
					t.Errorf("a member that is %s shows a certificate which one that is %s does not trust", caller, called)
				}
			}
			if (next == from) != (from == goal) {
				t.Errorf("from %s toward %s comes %s", from, goal, next)
			}
		}
	}
}

func TestSettingsOfTheFirstReleaseKeepTheirForm(t *testing.T) {
	for stage, want := range map[Stage]string{Off: `{}`, Required: `{"tls":true}`, Offered: `{"tlsStage":"offered"}`} {
		text, err := json.Marshal(stage.Setting())
		if err != nil || string(text) != want || stage.Setting().Stage() != stage {
			t.Errorf("%s is written as %s (%v), and read as %s", stage, text, err, stage.Setting().Stage())
		}
	}
}
