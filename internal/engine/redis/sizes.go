package redis

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/lifecycle"
)

// The default gives a maxmemory whose log, rewrite and snapshot fit the default volume together.
var (
	serverMemory   = lifecycle.MemoryRule{Least: 48 << 20, Default: 384 << 20}
	sentinelMemory = lifecycle.MemoryRule{Least: 32 << 20, Default: 128 << 20}
)

var liveLimits = []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory}

// diskPerByte is the room that a volume needs for each byte of data.
const diskPerByte = 4

var memorySetting = regexp.MustCompile(`(?i)^(\d{1,15})([kmg]?)(b?)$`)

// maxMemory is the user's own, or 0. It is also 0 for a value that the server will reject.
func (f *family) maxMemory() int64 {
	parts := memorySetting.FindStringSubmatch(strings.ToLower(f.config["maxmemory"]))
	if parts == nil {
		return 0
	}
	number, _ := strconv.ParseFloat(parts[1], 64)
	base := map[string]float64{"": 1000, "b": 1024}[parts[3]]
	return int64(min(number*math.Pow(base, map[string]float64{"k": 1, "m": 2, "g": 3}[parts[2]]), 1<<50))
}

func (f *family) memory() lifecycle.MemoryRule {
	return lifecycle.MemoryRule{Least: serverMemory.Least, Default: max(serverMemory.Default, node.LimitFor(f.maxMemory()))}
}

func (f *family) CheckSizes() error {
	if limit := f.pod.Resources.Limits.Memory(); !limit.IsZero() && limit.CmpInt64(f.maxMemory()) <= 0 {
		return fmt.Errorf(`config: a "maxmemory" of %s does not fit resources.limits.memory of %s; raise the limit to %s, or leave maxmemory out`,
			f.config["maxmemory"], limit, lifecycle.Bytes(node.LimitFor(f.maxMemory())))
	}
	return nil
}

func (f *family) Advise(site *engine.Site, plan *lifecycle.Plan) {
	if f.Auth.Superuser == nil && f.superuser(site) {
		plan.Advise(v1.AdviceSuperuser, "applications can administer the server; set auth.superuser to false")
	}
	data := f.maxMemory()
	if limit := f.pod.Resources.Limits.Memory().Value(); data == 0 && limit > 0 {
		data = node.MaxMemory(limit)
	}
	room := f.storage.Size
	if f.storage.AutoGrow != nil {
		room = &f.storage.AutoGrow.Limit
	}
	if needed := data * diskPerByte; !f.storage.Ephemeral && room.CmpInt64(needed) < 0 {
		plan.Advise(v1.AdviceVolumeTooSmall, "the volumes could fill before the memory does; set storage.size to %dGi", needed>>30+1)
	}
}
