package member

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"drover.dev/drover/internal/engine/zookeeper/peer"
	"drover.dev/drover/internal/vfs"
)

// The server keeps its membership beside zoo.cfg, in a file named for its version, and rewrites zoo.cfg to point there.
const (
	staticFile   = "zoo.cfg"
	dynamicFiles = "zoo.cfg.dynamic."
	proposedFile = dynamicFiles + "next"
	pointerKey   = "dynamicConfigFile"
)

func (d *disk) confDir() string { return filepath.Join(d.root, "conf") }

// committed returns no voters when the volume has no membership.
// The seal outranks a file of the same version, which may have lost voters since.
func (d *disk) committed() (peer.Membership, error) {
	written, err := d.writtenMembership()
	return d.sealed().Membership.Newer(written), err
}

// dynamicFile reads the one that zoo.cfg points to, if any.
func (d *disk) dynamicFile() (name string, entries map[string]string, err error) {
	static, err := vfs.ReadFields(filepath.Join(d.confDir(), staticFile))
	if err != nil || static[pointerKey] == "" {
		return "", nil, err
	}
	name = filepath.Base(static[pointerKey])
	entries, err = vfs.ReadFields(filepath.Join(d.confDir(), name))
	return name, entries, err
}

func (d *disk) writtenMembership() (peer.Membership, error) {
	name, entries, err := d.dynamicFile()
	if err != nil || len(entries) == 0 {
		return peer.Membership{}, err
	}
	entries["version"] = strings.TrimPrefix(name, dynamicFiles)
	return parseMembership(entries), nil
}

func (d *disk) proposed() (peer.Membership, error) {
	entries, err := vfs.ReadFields(filepath.Join(d.confDir(), proposedFile))
	return parseMembership(entries), err
}

func (d *disk) dropProposal() error { return vfs.RemoveAll(filepath.Join(d.confDir(), proposedFile)) }

func parseMembership(entries map[string]string) (membership peer.Membership) {
	membership.Version, _ = strconv.ParseInt(entries["version"], 16, 64)
	for name, value := range entries {
		number, isServer := strings.CutPrefix(name, "server.")
		id, err := strconv.Atoi(number)
		if !isServer || err != nil {
			continue
		}
		seat := peer.Voter
		if addresses, _, _ := strings.Cut(value, ";"); strings.HasSuffix(addresses, ":"+string(peer.Observer)) {
			seat = peer.Observer
		}
		membership = membership.With(peer.ID(id), seat)
	}
	return membership
}

func formatServer(id peer.ID, host string, seat peer.Seat, onlyTLS bool) string {
	return fmt.Sprintf("server.%d=%s:%d:%d:%s;%s", id, host, peer.QuorumPort, peer.ElectionPort, seat, plainAddress(onlyTLS))
}

// plainAddress is where a server takes clients without TLS. The agent is always one.
func plainAddress(onlyTLS bool) string {
	if onlyTLS {
		return clientAddress
	}
	return "0.0.0.0:" + strconv.Itoa(peer.Port)
}

// plainAddressOf is empty unless the membership on the volume lists the server.
func (d *disk) plainAddressOf(id peer.ID) string {
	_, entries, _ := d.dynamicFile() // A file that cannot be read is found before the next start.
	_, address, _ := strings.Cut(entries["server."+id.String()], ";")
	return address
}

// writeConfig replaces the server's files, the pointer last. The server must not be running.
func (d *disk) writeConfig(self peer.ID, settings map[string]string, membership peer.Membership, line func(peer.ID, peer.Seat) string) error {
	var dynamic, static strings.Builder
	for _, id := range slices.Concat(membership.Voters, membership.Observers) {
		dynamic.WriteString(line(id, membership.SeatOf(id)) + "\n")
	}
	current := filepath.Join(d.confDir(), dynamicFiles+strconv.FormatInt(membership.Version, 16))
	settings = maps.Clone(settings)
	settings["dataDir"], settings[pointerKey] = d.root, current
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		static.WriteString(name + "=" + escape(settings[name]) + "\n")
	}
	for _, file := range [][2]string{
		{filepath.Join(d.root, "myid"), self.String() + "\n"}, {current, dynamic.String()}, {filepath.Join(d.confDir(), staticFile), static.String()},
	} {
		if err := vfs.EnsureFile(file[0], []byte(file[1])); err != nil {
			return err
		}
	}
	earlier := vfs.Glob(filepath.Join(d.confDir(), dynamicFiles+"*"))
	for _, path := range earlier {
		if path != current && filepath.Base(path) != proposedFile {
			_ = vfs.RemoveAll(path) // Nothing reads it again.
		}
	}
	return nil
}

// escape makes any text one value of a Java properties file.
func escape(value string) string {
	var escaped strings.Builder
	for _, unit := range utf16.Encode([]rune(value)) {
		if unit < ' ' || unit > '~' || unit == '\\' {
			fmt.Fprintf(&escaped, `\u%04x`, unit)
		} else {
			escaped.WriteByte(byte(unit))
		}
	}
	return escaped.String()
}
