// Package hosts keeps the names of a pool's members in a pod's /etc/hosts, from where Gluster resolves them.
//
// Cluster DNS may hold on to a pod's old IP for half a minute. A Service's IP would not change, but Gluster
// dials from the same port each time, so one attempt that met a dead pod would send all later ones there too.
// Only agents use the Services, to ask each other where they are.
package hosts

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"strconv"
	"sync"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/engine/gluster/brick"
	"drover.dev/drover/internal/vfs"
)

const (
	// Hold is how long an agent keeps a caller waiting when it has no news.
	Hold          = 4 * time.Second
	answerTimeout = 3 * time.Second
	retryInterval = 300 * time.Millisecond
	// nowhere fails a connection at once. An IP that was not confirmed may be another member's by now.
	nowhere = "255.255.255.255"
	heading = "# Members of the pool\n"
)

// File follows where the members are.
type File struct {
	path, prefix string
	host         agent.Host

	// foreign is what the kubelet wrote.
	foreign []byte

	mu       sync.Mutex
	found    map[string]brick.Location
	followed int
}

// Open writes every possible member into the file, so that none is ever looked up in DNS. A member's name is prefix and its ordinal.
func Open(prefix string, host agent.Host) (*File, error) {
	path := host.Root + "/etc/hosts"
	text, err := vfs.ReadFile(path)
	if err != nil {
		return nil, err
	}
	f := &File{path: path, prefix: prefix, host: host, found: map[string]brick.Location{host.Name: {IP: host.IP}}}
	f.foreign, _, _ = bytes.Cut(text, []byte(heading))
	return f, f.write()
}

// Name is that of the member with this ordinal.
func (f *File) Name(ordinal int) string { return f.prefix + strconv.Itoa(ordinal) }

// Follow keeps track of at least so many members until ctx ends, and of all that those know.
func (f *File) Follow(ctx context.Context, members int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for ; f.followed < min(members, brick.MaxMembers); f.followed++ {
		if name := f.Name(f.followed); name != f.host.Name {
			go f.follow(ctx, name)
		}
	}
}

// Found returns the members that answer, in order.
func (f *File) Found() (found []brick.Location) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for ordinal := range f.followed {
		if location := f.found[f.Name(ordinal)]; location.Member != "" {
			found = append(found, location)
		}
	}
	return found
}

// follow asks at the last IP first, so that a member stays known while DNS or the Service is down.
func (f *File) follow(ctx context.Context, name string) {
	var known brick.Location
	var lastIP string
	for ctx.Err() == nil {
		now := f.ask(ctx, name, lastIP, known)
		if now.IP == "" {
			f.note(name, now)
			now = f.ask(ctx, name, name+"."+f.host.Namespace+".svc", now)
		}
		f.note(name, now)
		if known = now; now.IP != "" {
			lastIP = now.IP
			f.Follow(ctx, now.Members)
		} else {
			agent.Pause(ctx, retryInterval)
		}
	}
}

// ask returns the zero Location unless the member itself answers.
func (f *File) ask(ctx context.Context, name, address string, known brick.Location) brick.Location {
	if address == "" {
		return brick.Location{}
	}
	timeout := answerTimeout
	if known.IP != "" {
		timeout += Hold
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	location, err := channel.Call(ctx, f.host.Peers, address, brick.Locate, known)
	if ip, _ := netip.ParseAddr(location.IP); err != nil || location.Member != name || !ip.IsValid() {
		return brick.Location{}
	}
	return location
}

func (f *File) note(name string, location brick.Location) {
	f.mu.Lock()
	defer f.mu.Unlock()
	moved := f.found[name].IP != location.IP
	if f.found[name] = location; !moved {
		return
	}
	if err := f.write(); err != nil {
		slog.Error("cannot write a member's address", "member", name, "error", err)
		delete(f.found, name) // The next answer tries again.
	}
}

// write needs mu. The file is a mount and cannot be replaced, so it is overwritten in one go with text of the same length.
func (f *File) write() error {
	text := append(bytes.Clone(f.foreign), heading...)
	for ordinal := range brick.MaxMembers {
		ip := f.found[f.Name(ordinal)].IP
		if ip == "" {
			ip = nowhere
		}
		text = fmt.Appendf(text, "%-39s %s\n", ip, f.Name(ordinal))
	}
	file, err := vfs.OpenFile(f.path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	return errors.Join(err, file.Close())
}
