package member

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/backup"
	"drover.dev/drover/internal/backup/store"
	"drover.dev/drover/internal/engine/redis/dial"
	"drover.dev/drover/internal/engine/redis/files"
	"drover.dev/drover/internal/engine/redis/node"
)

// catchUpLimit bounds the wait for a replica to reach its primary's mark.
const catchUpLimit = time.Minute

// Configured reports whether the server has been allowed to start.
func (m *Member) Configured() bool { return m.stored.Get() != nil }

// RestoreDir is where the server finds its snapshot.
func (m *Member) RestoreDir() string { return m.host.DataDir }

// Save takes a snapshot as a replica would, so it needs no room on the volume.
func (m *Member) Save(ctx context.Context, order backup.Order, write agent.WriteFile) error {
	info, err := m.awaitMark(ctx, order.After)
	if err != nil {
		return err
	}
	conn, err := m.host.Dial(ctx, "unix", m.socket())
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	snapshot, err := requestSnapshot(conn, m.host.Key.Password(node.AdminUser))
	if err != nil {
		return fmt.Errorf("the server gives no snapshot: %w", err)
	}
	return write(files.Snapshot, snapshot, store.Size{Bytes: info.Memory})
}

// awaitMark also waits out a snapshot that is under way, which the server might hand over in place of a new one.
func (m *Member) awaitMark(ctx context.Context, mark backup.Mark) (node.Info, error) {
	for began := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		text, err := m.server.Info(ctx).Result()
		info := node.ParseInfo(text)
		switch {
		case err != nil:
			return info, fmt.Errorf("the server does not answer: %w", err)
		case info.History != mark.History || info.Loading:
			return info, errors.New("the server has restarted, or follows another primary")
		case info.Offset < mark.Offset && time.Since(began) > catchUpLimit:
			return info, errors.New("the replica does not catch up with its primary")
		case info.Offset >= mark.Offset && !info.Saving:
			return info, nil
		}
	}
}

func requestSnapshot(conn io.ReadWriter, password string) (_ io.Reader, err error) {
	wire := dial.NewWire(conn)
	var line string
	for _, command := range [][]string{{"AUTH", node.AdminUser, password}, {"REPLCONF", "capa", "eof"}, {"REPLCONF", "rdb-only", "1"}, {"SYNC"}} {
		if line, err = wire.Ask(command...); err != nil {
			return nil, err
		}
	}
	replies := wire.Reader
	if mark, marked := strings.CutPrefix(line, "$EOF:"); marked {
		return &snapshotReader{from: replies, mark: []byte(mark)}, nil
	}
	length, err := strconv.ParseInt(strings.TrimPrefix(line, "$"), 10, 64)
	return &snapshotReader{from: replies, left: length}, err
}

// snapshotReader ends at the mark, or else after a known length. Any other end is an error.
type snapshotReader struct {
	from *bufio.Reader
	mark []byte
	left int64
}

var errBrokenOff = errors.New("the server broke off its snapshot")

func (s *snapshotReader) Read(into []byte) (int, error) {
	if s.mark == nil && s.left == 0 {
		return 0, io.EOF
	}
	if s.mark != nil && s.left == 0 {
		if next, err := s.from.Peek(len(s.mark)); err != nil {
			return 0, errBrokenOff
		} else if bytes.Equal(next, s.mark) {
			return 0, io.EOF
		}
		buffered, _ := s.from.Peek(s.from.Buffered())
		if s.left = int64(bytes.Index(buffered, s.mark)); s.left < 0 {
			s.left = int64(len(buffered) - len(s.mark) + 1) // The rest may be the mark's beginning.
		}
	}
	count, err := s.from.Read(into[:min(int64(len(into)), s.left)])
	if s.left -= int64(count); err != nil {
		return count, errBrokenOff
	}
	return count, nil
}
