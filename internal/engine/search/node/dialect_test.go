package node

import "testing"

func TestSharesTier(t *testing.T) {
	for _, c := range []struct {
		one, other Roles
		want       bool
	}{
		{nil, Roles{"data_warm"}, true}, {Roles{"data"}, nil, true}, {Roles{"data_hot", "ingest"}, Roles{"data_content", "data_hot"}, true},
		{Roles{"data_hot", "ingest"}, Roles{"data_warm", "ingest"}, false}, {Roles{"data"}, Roles{"search"}, false},
		{nil, Roles{Master}, false}, {nil, Roles{}, false},
	} {
		if c.one.SharesTier(c.other) != c.want || c.other.SharesTier(c.one) != c.want {
			t.Errorf("%q and %q: want %t", c.one, c.other, c.want)
		}
	}
}
