package member

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"regexp"
	"strings"
	"syscall"

	"drover.dev/drover/internal/engine/redis/files"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/proof"
	"drover.dev/drover/internal/vfs"
)

// nodesFile is the server's own record of its ID, its slots and its peers. The agent keeps the last good one in a note.
const nodesFile = "nodes.conf"

var (
	wholeNodesFile = regexp.MustCompile(`\A(?:[0-9a-f]{40} [\w.:@,=-]+ [a-z,?]+ (?:[0-9a-f]{40}|-) \d+ \d+ \d+ (?:dis)?connected(?: [\w<>\[\]-]+)*\n)+` +
		`vars currentEpoch \d+ lastVoteEpoch \d+\n+\z`)
	nodeID            = regexp.MustCompile(`\b[0-9a-f]{40}\b`)
	hostname          = regexp.MustCompile(`(@\d+),[^, ]+`)
	ownEpochAsReplica = regexp.MustCompile(`( myself,slave\S* \w{40} \d+ \d+ )[1-9]\d*`)
	// peerAddress ends with the flags. Those of the server's own line begin with "myself".
	peerAddress = regexp.MustCompile(`(?m)^(\w+) \S*?(:\d+@\S+) ((?:master|slave|noflags)\S*?)(?:,noaddr)? `)
)

// readNodes returns the file if a server could start from it.
func (b *bus) readNodes() (string, error) {
	text, err := vfs.ReadFile(b.host.DataPath(nodesFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.EIO) {
		return "", err
	}
	if view, err := node.ParseView(string(text)); err != nil || view.Self().ID == "" || !wholeNodesFile.Match(text) {
		return "", files.FlawError(nodesFile + " is missing, cut short or garbled")
	}
	return string(text), nil
}

// tend notes a good file, and has the server write a bad one anew.
func (b *bus) tend(ctx context.Context) {
	switch text, err := b.readNodes(); {
	case err != nil:
		slog.Warn("having the server save its view", "flaw", err, "error", b.server.ClusterSaveConfig(ctx).Err())
	case text != b.notedNodes && b.nodesOn.Jot(text) == nil:
		b.notedNodes = text
	}
}

// recover puts the last good file back. That may be a second old, and the cluster's epochs then correct it.
func (b *bus) recover() error {
	_, flaw := b.readNodes()
	if _, damaged := errors.AsType[files.FlawError](flaw); !damaged {
		return flaw
	}
	noted, err := b.nodesOn.Read()
	var joined bool
	b.update(func() { joined = b.copy.History != "" })
	if err != nil || noted == nil && joined && b.HasData() {
		return cmp.Or(err, flaw)
	}
	if vfs.Exists(b.host.DataPath(nodesFile)) {
		_, err = b.host.SetAside(flaw.Error(), b.host.DataPath(nodesFile))
	}
	if err == nil && noted != nil {
		err = vfs.ReplaceFile(b.host.DataPath(nodesFile), []byte(*noted), true)
	}
	view, _ := b.saved()
	b.update(func() { b.view = view })
	return err
}

func (b *bus) abandon(why string) error {
	err := b.nodesOn.Remove()
	if err == nil && vfs.Exists(b.host.DataPath(nodesFile)) {
		_, err = b.host.SetAside(why, b.host.DataPath(nodesFile))
	}
	return err
}

// dropBorrowedEpoch does what servers from 7.2 on do by themselves. A replica saves its primary's epoch as its own. If it loaded that,
// a takeover would not raise it, and the deposed primary could win the tie.
func (b *bus) dropBorrowedEpoch() {
	if text, flaw := b.readNodes(); flaw == nil && ownEpochAsReplica.MatchString(text) {
		// A server that could not write this could not start either.
		_ = vfs.ReplaceFile(b.host.DataPath(nodesFile), []byte(ownEpochAsReplica.ReplaceAllString(text, "${1}0")), true)
	}
}

func (b *bus) prepare(_ context.Context, anew bool) error {
	if !anew {
		b.dropBorrowedEpoch()
		return nil
	}
	path := b.host.DataPath(nodesFile)
	return errors.Join(b.nodesOn.Remove(), proof.Remove(path, proof.Empty(path, proof.Look{Taken: true, FoundData: b.HasData()})))
}

// forgetOriginal drops the peers' addresses, and gives every node a new ID, which all members of the copy derive alike.
// The bus trusts any node whose ID it knows.
func (b *bus) forgetOriginal() error {
	_ = b.recover() // A flaw is found again before the start.
	text, flaw := b.readNodes()
	if flaw == nil {
		tag := b.host.Key.Password("node IDs")[:8]
		text = nodeID.ReplaceAllStringFunc(text, func(id string) string {
			if strings.HasPrefix(id, tag) || node.IsStandIn(id) {
				return id
			}
			return tag + b.host.Key.Password("node ID " + id)[:32]
		})
		text = peerAddress.ReplaceAllStringFunc(text, func(entry string) string {
			if node.IsStandIn(entry) {
				return entry
			}
			return peerAddress.ReplaceAllString(entry, "$1 $2 $3,noaddr ")
		})
		text = hostname.ReplaceAllString(text, "$1,")
		if err := vfs.ReplaceFile(b.host.DataPath(nodesFile), []byte(text), true); err != nil {
			return err
		}
	}
	return b.nodesOn.Remove()
}
