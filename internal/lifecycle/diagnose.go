package lifecycle

import v1 "drover.dev/drover/api/v1"

// diagnose settles once, for status and for every rule, which members are ready and why the others are not.
func (p *planner) diagnose() {
	p.members, p.Fragile = make(map[string]*Finding, len(p.Members)), map[string]bool{}
	if loss := p.health.Loss; loss != nil && !p.Accepts(loss) {
		p.Report(v1.ReasonDataLost, "%s. Bring a volume back, or go on without that data by creating an Operation of type AcceptDataLoss with confirm: %s",
			loss.What, loss.Token)
	}
	for _, m := range p.Members {
		unready := p.whyUnready(m)
		p.members[m.Name] = unready
		if unready != nil && (!p.Retired(m) || unready.Reason == v1.ReasonNodeSilent) {
			p.Add(&Finding{Reason: unready.Reason, Message: m.Name + ": " + unready.Message, Member: m.Name, Remedy: unready.Remedy})
		}
		if !p.Retired(m) && (unready != nil && p.was.Group(m.Group).Members > 1 || p.health.Delicate[m.Group]) {
			p.Fragile[m.Group] = true
		}
		p.checkRelease(m)
	}
	if outage := p.health.Outage; outage != nil {
		p.Add(outage)
	}
}

// whyUnready gives the cause that lies deepest.
func (p *planner) whyUnready(m *Member) *Finding {
	engine := p.health.Members[m.Name]
	switch {
	case m.Pod != nil && m.Pod.Node.Silent && !m.Pod.Node.Gone:
		return p.nodeSilent(m)
	case p.Retired(m):
		return Findingf(v1.ReasonScaling, "being removed")
	case m.Pod != nil && (m.Pod.Terminating || m.Pod.Node.Gone):
		return Findingf(v1.ReasonStarting, "its pod is stopping")
	case m.Pod != nil && p.starved(m):
		return Findingf(v1.ReasonMemoryTooSmall, "its memory limit of %s is too small to start in, so it hangs or is OOMKilled", Bytes(m.Pod.MemoryLimit))
	case m.Obstacle != nil && (m.Pod == nil || !m.Pod.Ready):
		return m.Obstacle
	case m.Pod == nil:
		return Findingf(v1.ReasonStarting, "its pod does not exist yet")
	case m.Agent == nil && !m.Pod.Running:
		return Findingf(v1.ReasonStarting, "its pod is starting")

	case m.Agent == nil:
		return Unreadyf("its agent does not answer: %s", m.Silence)
	case m.Agent.Foreign != "":
		return Findingf(v1.ReasonForeignData, "%s. Give it its own volume back, or discard this one with an Operation of type ReplaceMember", m.Agent.Foreign)
	case m.Agent.Disk.Full() && engine.Down && m.Claim != nil && m.Claim.Fixed && !p.expendable(m): // No server could fill a larger one.
		return Findingf(v1.ReasonDiskFull, "its disk is full (%s free of %s), and its class cannot grow it; free some space on it, or replace the member",
			Bytes(m.Agent.Disk.Free), Bytes(m.Agent.Disk.Total)).
			With(v1.Remedy{Action: v1.ActionReplaceMember, Name: m.Name, When: "If no space can be freed, go on without the data that only it has"})
	case m.Agent.Disk.Full():
		return Findingf(v1.ReasonDiskFull, "its disk is full (%s free of %s); raise storage.size", Bytes(m.Agent.Disk.Free), Bytes(m.Agent.Disk.Total))
	case m.Damaged():
		return Findingf(v1.ReasonDamaged, "its files are damaged: %s%s", m.Agent.Damage.What, because(m.Agent.LastExit))
	case engine.Unready != nil && m.Agent.LastExit != "":
		return Findingf(v1.ReasonMemberCrashing, "the engine ended with %s; now %s", m.Agent.LastExit, engine.Unready.Message)
	case engine.Unready != nil && p.Now.Sub(m.Pod.OOMKilledAt) < m.UnreadyFor+Patience: // On cgroup v2 the agent dies too, and cannot tell.
		return Findingf(v1.ReasonMemberCrashing, "its container was killed for exceeding the memory limit (OOMKilled); now %s", engine.Unready.Message).With(raiseMemory)
	case engine.Unready != nil:
		return engine.Unready
	case !m.Pod.Ready:
		return Findingf(v1.ReasonStarting, "its pod is not marked ready yet")
	}
	return nil
}

func (p *planner) nodeSilent(m *Member) *Finding {
	return Findingf(v1.ReasonNodeSilent, "node %s has stopped reporting. If it is lost for good, delete the Node, or taint it "+
		"node.kubernetes.io/out-of-service=nodeshutdown:NoExecute, or create an Operation of type ReplaceMember with member: %s and confirm: %s",
		m.Pod.Node.Name, m.Name, p.ReplaceToken(m)).
		With(v1.Remedy{Action: v1.ActionGiveUpNode, Name: m.Pod.Node.Name, When: "If " + m.Pod.Node.Name + " is off for good"})
}

// leastMemory is where the agent itself begins to thrash, and so cannot say what is wrong.
const leastMemory = 16 << 20

func (p *planner) starved(m *Member) bool {
	return m.Agent == nil && m.Pod.MemoryLimit > 0 && m.Pod.MemoryLimit <= leastMemory
}

// checkRelease catches an image that holds another engine than the spec names, which no rollout would mend.
func (p *planner) checkRelease(m *Member) {
	runs, wanted := p.health.Members[m.Name].Release, p.wantedPod(m.Group)
	if runs.Version == "" || m.Pod == nil || m.Pod.Revision != p.wantedRevision(m.Group) {
		return
	}
	if runs.CompareSeries(wanted.Release) != 0 || runs.Distribution != wanted.Release.Distribution {
		p.Report(v1.ReasonVersionMismatch, "image %s holds %s, but the spec says %s; make them agree", wanted.Image, runs, wanted.Release)
	}
}
