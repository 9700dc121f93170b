package loopback

import (
	"errors"
	"net"
	"os"
	"strconv"
	"testing"

	"drover.dev/drover/internal/vfs"
)

var realOpenFile, realSpace = vfs.OpenFile, vfs.Space

// UseRealFiles undoes what a simulation earlier in this process has done.
func UseRealFiles() {
	vfs.OpenFile, vfs.Stat, vfs.ReadDir, vfs.MkdirAll = realOpenFile, os.Stat, os.ReadDir, os.MkdirAll
	vfs.RemoveAll, vfs.Rename, vfs.Link, vfs.Space = os.RemoveAll, os.Rename, os.Link, realSpace
}

// FreePorts returns some that are free at all the IPs. First must be below those that the kernel hands out,
// so that nobody is given one while its server is down.
func FreePorts(t *testing.T, first, count int, ips ...string) (free []int) {
	for port := first; len(free) < count; port++ {
		var taken error
		for _, ip := range ips {
			listener, err := net.Listen("tcp", net.JoinHostPort(ip, strconv.Itoa(port)))
			if taken = errors.Join(taken, err); err == nil {
				_ = listener.Close()
			}
		}
		if taken == nil {
			free = append(free, port)
		} else if port > first+1000 {
			t.Fatal(taken)
		}
	}
	return free
}
