package zksim

import "fmt"

// reign is the writes of one leader. Unlike its epoch, it cannot be mistaken for another after disks are lost.
type reign struct {
	number int
	epoch  int64
	// base is the log that the leader was elected with.
	base mark
}

// mark stands for a write and all before it, and so for a whole log. The zero value is the empty log.
type mark struct {
	reign *reign
	count int64
}

func (m mark) zxid() int64 {
	if m.reign == nil {
		return 0
	}
	return m.reign.epoch<<32 | m.count
}

func (m mark) String() string { return fmt.Sprintf("%#x", m.zxid()) }

// holds reports whether other is a prefix of m.
func (m mark) holds(other mark) bool {
	for m.reign != nil && m.reign != other.reign {
		m = m.reign.base
	}
	return m.reign == other.reign && m.count >= other.count
}

// shared returns the longest prefix of both.
func (m mark) shared(other mark) mark {
	for ; m.reign != nil; m = m.reign.base {
		for theirs := other; theirs.reign != nil; theirs = theirs.reign.base {
			if theirs.reign == m.reign {
				return mark{m.reign, min(m.count, theirs.count)}
			}
		}
	}
	return mark{}
}

// next returns the log with one more write of a reign that it belongs to, or that begins with it.
func (m mark) next(r *reign) mark {
	if m.reign != r {
		return mark{r, 1}
	}
	return mark{r, m.count + 1}
}
