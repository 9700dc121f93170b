package node

import "testing"

func TestWhichSoftwareCopiesWhich(t *testing.T) {
	redis := func(version string) Software { return Software{Version: version} }
	valkey := func(version string) Software { return Software{Valkey: true, Version: version} }
	for _, test := range []struct {
		own, source Software
		copies      bool
	}{
		{redis("7.2.4"), redis("7.2.11"), true},
		{redis("7.2.11"), redis("6.2.14"), true},
		{redis("8.10.0"), redis("8.8.0"), true},
		{redis("7.0.15"), redis("7.2.0"), false},
		{valkey("9.1.0"), redis("7.2.11"), true},
		{valkey("9.1.0"), redis("7.4.0"), false},
		{redis("8.8.0"), valkey("7.2.9"), true},
		{redis("8.8.0"), valkey("8.0.0"), false},
	} {
		if why := test.own.CannotCopy(test.source); (why == "") != test.copies {
			t.Errorf("%s from %s: %q", test.own, test.source, why)
		}
	}
}

func TestOnlySoftwareWhoseScriptsHeedTheFenceIsFenced(t *testing.T) {
	for version, fenced := range map[string]bool{"6.0.20": false, "6.2.6": false, "6.2.14": true, "7.0.0": true} {
		if why := (Software{Version: version}).CannotBeFenced(); (why == "") != fenced {
			t.Errorf("%s: %q", version, why)
		}
	}
}
