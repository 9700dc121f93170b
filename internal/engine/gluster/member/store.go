package member

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"drover.dev/drover/internal/engine/gluster/brick"
	"drover.dev/drover/internal/vfs"
)

// store is glusterd's working directory. Reading it takes no lock, where its commands take one on every peer.
type store struct{ root, volume string }

func (s store) volumeDir() string { return filepath.Join(s.root, "vols", s.volume) }

func (s store) fields(name string) map[string]string {
	fields, _ := vfs.ReadFields(filepath.Join(s.volumeDir(), name))
	return fields
}

// readVolume returns nil when there is none.
func (s store) readVolume() (*brick.Volume, error) {
	info, err := vfs.ReadFields(filepath.Join(s.volumeDir(), "info"))
	if err != nil || len(info) == 0 {
		return nil, err
	}
	volume := &brick.Volume{ID: info["volume-id"], Started: info["status"] == "1", Options: map[string]string{}}
	volume.Version, _ = strconv.Atoi(info["version"])
	volume.Checksum = s.fields("cksum")["info"]
	for name, value := range info {
		if strings.Contains(name, ".") {
			volume.Options[name] = value
		}
	}
	for index := 0; info["brick-"+strconv.Itoa(index)] != ""; index++ {
		// The name is the brick's with dashes for slashes, and Drover's paths have no dashes of their own.
		host, path, _ := strings.Cut(info["brick-"+strconv.Itoa(index)], ":")
		volume.Bricks = append(volume.Bricks, brick.Brick{Host: host, Path: strings.ReplaceAll(path, "-", "/")})
	}
	if bricks := len(volume.Bricks); bricks == 0 || bricks%brick.Copies != 0 || info["replica_count"] != strconv.Itoa(brick.Copies) {
		return nil, fmt.Errorf("the volume has %d bricks in sets of %q, and Drover runs only sets of %d", bricks, info["replica_count"], brick.Copies)
	}
	if s.misleadsClients(volume) {
		volume.Checksum += ", with an old volfile"
	}
	return volume, nil
}

// misleadsClients covers a glusterd that stored new bricks but failed to write them into the clients' volfile, which it does not report.
// Its clients would not see the files that move there, so it counts as out of step, and takes the definition anew from its peers.
func (s store) misleadsClients(volume *brick.Volume) bool {
	volfile, err := vfs.ReadFile(filepath.Join(s.volumeDir(), s.volume+".tcp-fuse.vol"))
	return err == nil && slices.ContainsFunc(volume.Bricks, func(listed brick.Brick) bool { return !strings.Contains(string(volfile), listed.Path) })
}

func (s store) quotaVersion() string { return s.fields("info")["quota-version"] }

func (s store) opVersion() int {
	info, _ := vfs.ReadFields(filepath.Join(s.root, "glusterd.info"))
	version, _ := strconv.Atoi(info["operating-version"])
	return version
}

func (s store) rebalance() brick.Rebalance {
	const started, completed = "1", "3"
	state := s.fields("node_state.info")
	if strings.Trim(state["rebalance-id"], "0-") == "" {
		return brick.Rebalance{}
	}
	return brick.Rebalance{ID: state["rebalance-id"], Running: state["status"] == started, Done: state["status"] == completed}
}

// peerID follows from the member's name, so a member that has lost its disk is still the peer that the others know.
func peerID(clusterID, member string) string {
	sum := sha256.Sum256([]byte(clusterID + "/" + member))
	return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}

// enrol writes who this server is and that it is in a pool with these peers. It needs glusterd stopped.
func (s store) enrol(clusterID, self string, peers []string, opVersion int) error {
	const inCluster = 3
	if s.opVersion() == 0 {
		info := fmt.Appendf(nil, "UUID=%s\noperating-version=%d\n", peerID(clusterID, self), opVersion)
		if err := vfs.EnsureFile(filepath.Join(s.root, "glusterd.info"), info); err != nil {
			return err
		}
	}
	var wanted []string
	for _, peer := range peers {
		id := peerID(clusterID, peer)
		wanted = append(wanted, filepath.Join(s.root, "peers", id))
		if err := vfs.EnsureFile(wanted[len(wanted)-1], fmt.Appendf(nil, "uuid=%s\nstate=%d\nhostname1=%s\n", id, inCluster, peer)); err != nil {
			return err
		}
	}
	var err error
	for _, path := range vfs.Glob(filepath.Join(s.root, "peers", "*")) {
		if !slices.Contains(wanted, path) {
			err = errors.Join(err, vfs.RemoveAll(path))
		}
	}
	return err
}

var listenPort = regexp.MustCompile(`(?m)^listen-port=.*$`)

// notePort needs glusterd stopped. The port is this server's own business, and no part of what peers compare.
func (s store) notePort(own brick.Brick, port int) error {
	path := filepath.Join(s.volumeDir(), "bricks", strings.ReplaceAll(own.String(), "/", "-"))
	text, err := vfs.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return vfs.EnsureFile(path, listenPort.ReplaceAll(text, fmt.Appendf(nil, "listen-port=%d", port)))
}

// forgetVolume makes glusterd fetch the definition from its peers. It touches no brick, and needs glusterd stopped.
func (s store) forgetVolume() error { return vfs.RemoveAll(s.volumeDir()) }
