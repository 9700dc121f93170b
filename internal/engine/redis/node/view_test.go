package node

import (
	"reflect"
	"testing"

	"drover.dev/drover/internal/engine/redis/slots"
)

func TestParseViewReadsAnEntry(t *testing.T) {
	for name, c := range map[string]struct {
		line string
		want Entry
	}{
		"a primary": {
			"a 10.0.0.1:6379@16379 myself,master - 0 0 3 connected 0-99 200",
			Entry{ID: "a", IP: "10.0.0.1", Port: 6379, Myself: true, Epoch: 3, Slots: slots.Set{{First: 0, Last: 99}, {First: 200, Last: 200}}},
		},
		"an exposed replica": {
			"b 10.0.0.2:30001@16379,192.0.2.7 slave a 0 1700000000000 3 connected",
			Entry{ID: "b", IP: "10.0.0.2", Port: 30001, Hostname: "192.0.2.7", Follows: "a", Epoch: 3},
		},
		"the extras of nodes.conf": {
			"a 10.0.0.1:6379@16379,,tls-port=0,shard-id=f00 master - 0 0 1 connected",
			Entry{ID: "a", IP: "10.0.0.1", Port: 6379, Epoch: 1},
		},
		"IPv6": {
			"a fd00::1:6379@16379 master - 0 0 1 connected",
			Entry{ID: "a", IP: "fd00::1", Port: 6379, Epoch: 1},
		},
		"a suspected failure": {
			"a 10.0.0.1:6379@16379 master,fail? - 1700000000000 0 1 disconnected",
			Entry{ID: "a", IP: "10.0.0.1", Port: 6379, Failing: true, Unlinked: true, PingSent: 1700000000000, Epoch: 1},
		},
		"an agreed failure with no address": {
			"a :0@0 master,fail,noaddr - 0 0 1 connected",
			Entry{ID: "a", Failing: true, Unlinked: true, Epoch: 1},
		},
		"nofailover is no failure": {
			"b 10.0.0.2:6379@16379 slave,nofailover a 0 0 1 connected",
			Entry{ID: "b", IP: "10.0.0.2", Port: 6379, Follows: "a", Epoch: 1},
		},
		"open slots": {
			"a 10.0.0.1:6379@16379 master - 0 0 1 connected 5 [5->-b] [9-<-c]",
			Entry{ID: "a", IP: "10.0.0.1", Port: 6379, Epoch: 1, Slots: slots.Of(5), Migrating: map[int]string{5: "b"}, Importing: map[int]string{9: "c"}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			if view, err := ParseView(c.line + "\n"); err != nil || !reflect.DeepEqual(view, View{c.want}) {
				t.Errorf("got %+v, %v\nwant %+v", view, err, c.want)
			}
		})
	}
}

func TestParseViewRefusesDamage(t *testing.T) {
	for _, line := range []string{
		"a 10.0.0.1:6379@16379 master - 0",
		"a 10.0.0.1:6379@16379 master - 0 0 x connected",
		"a 10.0.0.1:6379@16379 master - 0 0 1 connected 0-16384",
		"a 10.0.0.1:6379@16379 master - 0 0 1 connected [x->-b]",
	} {
		if view, err := ParseView(line); err == nil {
			t.Errorf("%q is read as %+v", line, view)
		}
	}
}

func TestViewLookups(t *testing.T) {
	const text = `a 10.0.0.1:6379@16379,handshake.example master - 0 0 1 connected 0-16383
b 10.0.0.2:6379@16379 myself,slave a 0 0 1 connected
c 10.0.0.3:6379@16379 handshake - 0 0 0 disconnected

vars currentEpoch 1 lastVoteEpoch 0
`
	view, ips, err := ParseNodes(text)
	if !reflect.DeepEqual(ips, []string{"10.0.0.3"}) {
		t.Errorf("handshakes are with %v", ips)
	}
	if err != nil || len(view) != 2 {
		t.Fatalf("got %+v, %v", view, err)
	}
	if view.Self().ID != "b" || (View{}).Self().ID != "" {
		t.Errorf("self is %+v", view.Self())
	}
	if view.Find("a") != &view[0] || view.Find("c") != nil {
		t.Error("a must be found, and c, which is in handshake, must not")
	}
	if followers := view.Followers("a"); len(followers) != 1 || followers[0].ID != "b" {
		t.Errorf("a is followed by %+v", followers)
	}
	if followers := view.Followers(""); followers != nil {
		t.Errorf("a server with no ID yet is followed by %+v", followers)
	}
}
