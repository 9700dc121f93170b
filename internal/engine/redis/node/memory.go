package node

// Of a container's memory, the reserve is for the agent, and what the share leaves for a fork's copied pages and replication buffers.
const (
	reserve      = 32 << 20
	percentShare = 65
)

// MaxMemory is what a server may use for data under a container's limit.
func MaxMemory(limit int64) int64 { return max((limit-reserve)*percentShare/100, 4<<20) }

// LimitFor is the container's limit under which a server may hold so many bytes, in whole mebibytes.
func LimitFor(bytes int64) int64 { return (bytes*100/percentShare>>20+1)<<20 + reserve }

// PeakLimit is the container's limit under which a server may use so many bytes for a moment, in steps of 32 MiB.
func PeakLimit(bytes int64) int64 { return (bytes/reserve + 2) * reserve }
