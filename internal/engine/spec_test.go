package engine

import (
	"testing"

	v1 "drover.dev/drover/api/v1"
)

func TestImageIsTheRepositoryAndVersionUnlessGiven(t *testing.T) {
	for given, want := range map[string]string{"": "example.com/valkey:9.1.0", "example.com/own:1": "example.com/own:1"} {
		inputs := PodInputs(&v1.ClusterSpec{Version: "9.1.0", Image: given}, "Valkey", Images{"valkey": "example.com/valkey"})
		if inputs.Image != want {
			t.Errorf("image %q gives %q", given, inputs.Image)
		}
	}
}
