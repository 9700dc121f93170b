package backup

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"time"

	"drover.dev/drover/internal/agent/protocol"
)

// Continuous backup keeps streams. A stream is the log of one member for as long as it leads without a break, as one run of bytes.
// Its bases are snapshots, each with the place in that run from which the log completes it. All times are Unix seconds,
// and to restore a second means to have every write from before it, and none from it or later.

// The verbs of continuous backup.
const (
	// SetStream replaces the agent's order. One with no token ends it.
	SetStream protocol.Verb[StreamOrder, protocol.Nothing] = "backup/stream"
	// Streams lists them.
	Streams protocol.Verb[Survey, []Stream] = "backup/streams"
	// CheckPiece reads all that a Place of a piece of a stream would.
	CheckPiece protocol.Verb[Placement, protocol.Nothing] = "backup/check-piece"
)

const (
	// LogsDir has a folder for each cluster, and in that one for each stream.
	LogsDir = "logs"
	// HeadFile describes a stream. It is the only object of a store that is ever replaced.
	HeadFile = "head.json"

	streamFormat = 1
)

// Origin is all that the operator says of a stream.
type Origin struct {
	Kind         string `json:"kind"`
	Namespace    string `json:"namespace"`
	Cluster      string `json:"cluster"`
	ClusterID    string `json:"clusterID"`
	Distribution string `json:"distribution"`
	Version      string `json:"version"`
	// Timeline is a time in which no data moved between the pieces, of which there are Pieces. Only streams of one timeline fit together.
	Timeline string `json:"timeline"`
	Pieces   int    `json:"pieces"`
	Piece    Piece  `json:"piece"`
}

// StreamOrder has a member stream its log whenever it leads.
type StreamOrder struct {
	Token    string        `json:"token,omitempty"`
	Origin   Origin        `json:"origin,omitzero"`
	Location Location      `json:"location,omitzero"`
	Compress bool          `json:"compress,omitempty"`
	KeepFor  time.Duration `json:"keepFor,omitempty"`
}

// Survey asks for the streams of one cluster, or of all. Those of that cluster which ended before Expired are removed first.
type Survey struct {
	Location  Location `json:"location"`
	ClusterID string   `json:"clusterID,omitempty"`
	Expired   int64    `json:"expired,omitempty"`
	// Second picks the one base that each stream is listed with. It is the newest for 0.
	Second int64 `json:"second,omitempty"`
}

// Stream is what the store has of one.
type Stream struct {
	Origin
	Folder string `json:"folder"`
	// Led is when the member began to lead.
	Led int64 `json:"led"`
	// Every second from From to Until can be restored, with the first Bytes of the log.
	From  int64 `json:"from"`
	Until int64 `json:"until"`
	Bytes int64 `json:"bytes"`
	// Bases are the oldest first. There is at least one.
	Bases []Base `json:"bases"`
}

// Base is a snapshot in a stream.
type Base struct {
	File
	// Offset is where its log begins, and From is the first second that it holds no write of.
	Offset int64 `json:"offset"`
	From   int64 `json:"from"`
	// MemoryLimit is as in a Piece, for as long as this was the newest base.
	MemoryLimit int64 `json:"memoryLimit,omitempty"`
}

// Covers reports whether the second can be restored.
func (s *Stream) Covers(second int64) bool { return s.From <= second && second <= s.Until }

// BaseFor returns the newest base for a second that the stream covers.
func (s *Stream) BaseFor(second int64) Base {
	later := slices.IndexFunc(s.Bases, func(base Base) bool { return base.From > second })
	if later < 0 {
		later = len(s.Bases)
	}
	return s.Bases[max(later-1, 0)]
}

// TakeWord brings a list up to what a member tells of its own stream.
func TakeWord(streams []Stream, told *protocol.Streaming) {
	for i := 0; told != nil && i < len(streams); i++ {
		if s := &streams[i]; s.Folder == told.Folder && s.Until < told.Until {
			s.From, s.Until = told.From, told.Until
		}
	}
}

// Encode returns the stored form.
func (s *Stream) Encode() ([]byte, error) {
	text, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	return json.Marshal(sealed{streamFormat, checksum(text), text})
}

// DecodeStream reads the head of the stream in a folder. Its error completes "the head …".
func DecodeStream(folder string, text []byte) (*Stream, error) {
	var stored sealed
	stream := &Stream{}
	switch err := json.Unmarshal(text, &stored); {
	case err == nil && stored.Format != streamFormat:
		return nil, fmt.Errorf("has format %d, and this version of Drover reads only %d", stored.Format, streamFormat)
	case err != nil || checksum(stored.Backup) != stored.SHA256 || json.Unmarshal(stored.Backup, stream) != nil:
		return nil, errors.New("is damaged")
	}
	outside := func(base Base) bool { return !fs.ValidPath(base.Path) || path.Dir(base.Path) == "." }
	if stream.Folder != folder || len(stream.Bases) == 0 || slices.ContainsFunc(stream.Bases, outside) {
		return nil, errors.New("does not describe that stream")
	}
	return stream, nil
}
