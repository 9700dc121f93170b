package repository

import (
	"bytes"
	"fmt"
	"io"
)

const (
	smileMark = ":)\n"
	// smileWithin is longer than Lucene's header.
	smileWithin = 64
	// deepest is far more than a shard's document has.
	deepest = 32

	startArray, endArray, startObject, endObject, endText = 0xf8, 0xf9, 0xfa, 0xfb, 0xfc
)

// smile reads those tokens of the format that the engines write about a shard, and fails at any other. After an error it gives zero values.
type smile struct {
	rest []byte
	// keys are those seen so far, to which later ones refer by number.
	keys  []string
	depth int
	err   error
}

func (r *smile) take(count int64) (taken []byte) {
	if r.err == nil && (count < 0 || count > int64(len(r.rest))) {
		r.err = io.ErrUnexpectedEOF
	}
	if r.err == nil {
		taken, r.rest = r.rest[:count], r.rest[count:]
	}
	return taken
}

func (r *smile) next() byte {
	if taken := r.take(1); len(taken) > 0 {
		return taken[0]
	}
	return 0
}

func (r *smile) at(token byte) bool { return len(r.rest) > 0 && r.rest[0] == token }

func (r *smile) refuse(token byte) {
	if r.err == nil {
		r.err = fmt.Errorf("it has the unexpected Smile token %#x", token)
	}
}

func (r *smile) between(start, end byte, item func()) {
	if token := r.next(); token != start || r.depth == deepest {
		r.refuse(token)
	}
	for r.depth++; r.err == nil && !r.at(end); {
		item()
	}
	r.depth--
	r.next()
}

// array and object call a function that must read one value.
func (r *smile) array(item func()) { r.between(startArray, endArray, item) }

func (r *smile) object(field func(key string)) {
	r.between(startObject, endObject, func() { field(r.key()) })
}

func (r *smile) key() string {
	const reference, ascii, lowBits = 0x40, 0x80, 0x3f
	switch token := r.next(); {
	case token&^lowBits == reference && int(token&lowBits) < len(r.keys):
		return r.keys[token&lowBits]
	case token&^lowBits == ascii:
		r.keys = append(r.keys, string(r.take(int64(token&lowBits)+1)))
		return r.keys[len(r.keys)-1]
	default:
		r.refuse(token)
		return ""
	}
}

func (r *smile) skip() {
	switch {
	case r.at(startArray):
		r.array(r.skip)
	case r.at(startObject):
		r.object(func(string) { r.skip() })
	default:
		r.scalar()
	}
}

// scalar returns a short ASCII string or an integer, and passes over any other.
func (r *smile) scalar() (text string, number int64) {
	signed := func(zigzag int64) int64 { return zigzag>>1 ^ -(zigzag & 1) }
	switch token := r.next(); {
	case token >= 0x20 && token <= 0x23: // "", null, false, true
	case token == 0x24 || token == 0x25:
		number = signed(r.unsigned())
	case token >= 0x40 && token < 0x80:
		text = string(r.take(int64(token-0x40) + 1))
	case token >= 0x80 && token < 0xc0: // Short Unicode
		r.take(int64(token-0x80) + 2)
	case token >= 0xc0 && token < 0xe0:
		number = signed(int64(token - 0xc0))
	case token == 0xe0 || token == 0xe4: // Long text
		r.take(int64(bytes.IndexByte(r.rest, endText)))
		r.next()
	case token == 0xe8: // Binary, with seven bits to a byte
		r.take((r.unsigned()*8 + 6) / 7)
	case token == 0xfd: // Binary
		r.take(r.unsigned())
	default:
		r.refuse(token)
	}
	return text, number
}

// unsigned has seven bits in each byte, and six in the last, whose top bit is set.
func (r *smile) unsigned() (number int64) {
	for r.err == nil {
		next := int64(r.next())
		if next&0x80 != 0 {
			return number<<6 | next&0x3f
		}
		number = number<<7 | next
	}
	return 0
}
