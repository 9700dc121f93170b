package node

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"drover.dev/drover/internal/engine/redis/slots"
)

// Entry is what one server believes about one node.
type Entry struct {
	ID       string
	IP       string
	Port     int
	Hostname string
	Myself   bool
	// Follows is the node ID of its primary, empty for a primary.
	Follows string
	// Failing covers both a suspected and an agreed failure.
	Failing bool
	// Unlinked means that there is no connection, or no usable address.
	Unlinked bool
	// PingSent is when the ping that is still unanswered was sent, in Unix milliseconds, or 0.
	PingSent int64
	Epoch    uint64
	Slots    slots.Set
	// Migrating and Importing map open slots to the other node's ID. A server lists only its own.
	Migrating, Importing map[int]string
}

// View is one server's opinion of the cluster. It leaves out nodes that are still in handshake.
type View []Entry

// entryFields is how many fields an entry has before its slots.
const entryFields = 8

// ParseView reads the reply to CLUSTER NODES, or the nodes.conf file.
func ParseView(text string) (View, error) {
	view, _, err := ParseNodes(text)
	return view, err
}

// ParseNodes is ParseView that also gives the IPs of the nodes in handshake.
func ParseNodes(text string) (view View, handshakes []string, err error) {
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		if len(fields) == 0 || fields[0] == "vars" {
			continue
		}
		if len(fields) < entryFields {
			return nil, nil, fmt.Errorf("cannot read the node entry %q", line)
		}
		switch entry, err := parseEntry(fields); {
		case strings.Contains(fields[2], "handshake"): // Only its address counts, which is read first.
			handshakes = append(handshakes, entry.IP)
		case err != nil:
			return nil, nil, fmt.Errorf("cannot read the node entry %q: %w", line, err)
		default:
			view = append(view, entry)
		}
	}
	return view, handshakes, nil
}

func parseEntry(fields []string) (entry Entry, err error) {
	flags := strings.Split(fields[2], ",")
	entry = Entry{
		ID:       fields[0],
		Myself:   slices.Contains(flags, "myself"),
		Follows:  strings.TrimPrefix(fields[3], "-"),
		Failing:  slices.Contains(flags, "fail") || slices.Contains(flags, "fail?"),
		Unlinked: slices.Contains(flags, "noaddr") || fields[7] != "connected",
	}
	// ip:port@bus[,hostname[,key=value]...], where an IPv6 address has no brackets.
	address, rest, _ := strings.Cut(fields[1], "@")
	if colon := strings.LastIndexByte(address, ':'); colon >= 0 {
		entry.IP = address[:colon]
		entry.Port, _ = strconv.Atoi(address[colon+1:])
	}
	if extras := strings.Split(rest, ","); len(extras) > 1 {
		entry.Hostname = extras[1]
	}
	entry.PingSent, _ = strconv.ParseInt(fields[4], 10, 64)
	if entry.Epoch, err = strconv.ParseUint(fields[6], 10, 64); err != nil {
		return entry, err
	}

	var owned []string
	for _, field := range fields[entryFields:] {
		marker, open := strings.CutPrefix(strings.TrimSuffix(field, "]"), "[")
		if !open {
			owned = append(owned, field)
		} else if slot, target, found := strings.Cut(marker, "->-"); found {
			entry.Migrating, err = withMarker(entry.Migrating, slot, target)
		} else if slot, source, found := strings.Cut(marker, "-<-"); found {
			entry.Importing, err = withMarker(entry.Importing, slot, source)
		}
		if err != nil {
			return entry, err
		}
	}
	entry.Slots, err = slots.Parse(owned)
	return entry, err
}

func withMarker(markers map[int]string, slot, peer string) (map[int]string, error) {
	if markers == nil {
		markers = map[int]string{}
	}
	number, err := strconv.Atoi(slot)
	markers[number] = peer
	return markers, err
}

// Self returns the server's entry for itself, which is zero in an empty view.
func (v View) Self() Entry {
	for i := range v {
		if v[i].Myself {
			return v[i]
		}
	}
	return Entry{}
}

// Find returns the entry with the given node ID, or nil.
func (v View) Find(id string) *Entry {
	for i := range v {
		if v[i].ID == id {
			return &v[i]
		}
	}
	return nil
}

// Followers returns the replicas of the node with the given ID.
func (v View) Followers(id string) []Entry {
	var followers []Entry
	for _, entry := range v {
		if id != "" && entry.Follows == id {
			followers = append(followers, entry)
		}
	}
	return followers
}

// Open reports whether a slot is on its way to or from this node.
func (e *Entry) Open() bool { return len(e.Migrating)+len(e.Importing) > 0 }
