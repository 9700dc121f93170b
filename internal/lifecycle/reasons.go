package lifecycle

import (
	"time"

	v1 "drover.dev/drover/api/v1"
)

// Urgency says who must act. It also ranks findings, so that causes come before the work and the waiting that they explain.
type Urgency int

// The ranks, most important first.
const (
	// NeedsPerson makes the cluster Stalled at once.
	NeedsPerson Urgency = iota + 1
	// InTrouble may pass, as when a node or a Secret is about to come. It makes the cluster Stalled after TroublePatience.
	InTrouble
	// AtWork and Waiting end by themselves.
	AtWork
	Waiting
)

// TroublePatience is as long as Kubernetes gives a Deployment to make progress.
const TroublePatience = 10 * time.Minute

// Reason is all that holds for every finding of one kind. docs/status.md is generated from it.
type Reason struct {
	Name    string
	Urgency Urgency
	// Meaning and Advice are for the manual, in Markdown.
	Meaning, Advice string
	// Remedies go into status. There are none only where each finding brings its own.
	Remedies []v1.Remedy
}

func edit(when string) v1.Remedy { return v1.Remedy{Action: v1.ActionEditSpec, When: when} }

func do(remedies ...v1.Remedy) []v1.Remedy { return remedies }

var (
	readLog       = v1.Remedy{Action: v1.ActionReadLog, When: "If it lasts, read the member's log"}
	restartMember = v1.Remedy{Action: v1.ActionRestartMember, When: "If the log shows no cause, restart the member as soon as that is safe"}
	replaceMember = v1.Remedy{Action: v1.ActionReplaceMember, When: "To give up the member's volume"}
	listWarnings  = v1.Remedy{Action: v1.ActionListWarnings, When: "See all that Kubernetes has said, and mend what it names"}
	raiseMemory   = edit("Raise resources.limits.memory")
	cutOver       = v1.Remedy{Action: v1.ActionCutOver, When: "If the source's data is gone for good, open this cluster with what has arrived"}
)

// Reasons lists every reason that a cluster's conditions can have, but Ready, Serving and Following.
var Reasons = []Reason{
	{v1.ReasonForming, AtWork, "A new cluster, or a rebuilt part of one, is being put together", "", nil},
	{v1.ReasonStarting, Waiting, "A pod is being created, is starting or is stopping", "", nil},
	{v1.ReasonJoining, Waiting, "Members are learning of each other, or forgetting one that has gone", "", nil},
	{v1.ReasonScaling, AtWork, "Members are being added or removed", "", nil},
	{v1.ReasonMovingSlots, AtWork, "Slots are moving between the shards of a RedisCluster", "", nil},
	{v1.ReasonRebalancing, AtWork, "Files are moving to a GlusterPool's new members", "", nil},
	{v1.ReasonConfiguring, AtWork, "Members are getting a new config, password or address", "", nil},
	{v1.ReasonSwitchingTLS, AtWork, "TLS is being turned on or off", "Each stage waits for every member; mend the one that is named, or revert the change", nil},
	{v1.ReasonRollingOut, AtWork, "Pods are being restarted", `"Stopped at" names a pod that the change broke; correct or revert the change`, nil},
	{v1.ReasonFailingOver, AtWork, "A leader is down and is being replaced",
		"If it waits for a member that will not return, [replace that member](reference/operation.md#replacemember)", nil},
	{v1.ReasonReplacing, AtWork, "A member is getting an empty volume", "", nil},
	{v1.ReasonGrowing, AtWork, "Claims are being expanded", "If it lasts, look at the claim's Events", nil},
	{v1.ReasonMovingVolumes, AtWork, "Members are getting volumes of another class or size, [one at a time](reference/common.md#storage)", "", nil},
	{v1.ReasonResizing, AtWork, "Pods are getting other resources, with no restart", "", nil},
	{v1.ReasonStopping, AtWork, "`stopped` is set, and pods are still there", "", nil},
	{v1.ReasonStopped, Waiting, "`stopped` is set, and no pod is left. This is not `Reconciling`", "Unset it to start the cluster", nil},
	{v1.ReasonRestoring, AtWork, "A new cluster is being filled from a backup, and is not Available yet", "", nil},
	{v1.ReasonCopying, AtWork, "Members are copying the source in `spec.follow`, or catching up with it", "", nil},
	{v1.ReasonCuttingOver, AtWork, "The source is being fenced, this cluster is being opened, or the fence is being lifted again", "", nil},
	{v1.ReasonHealing, AtWork, "A copy in a GlusterPool is behind on some files", "If it lasts, look for a node that reaches only some members", nil},
	{v1.ReasonRecovering, Waiting, "A search shard has fewer copies than the spec has room for, or a Gluster member that lost its files is being rebuilt",
		"Keep the other members running. If a shard stays short of copies, ask the server's `_cluster/allocation/explain`", nil},
	{v1.ReasonNotServing, Waiting, "Some data cannot be read or written", "`Ready` and `members` have the cause", nil},
	{v1.ReasonMountDegraded, Waiting, "A node's mount of a GlusterPool reaches only some of the bricks that serve",
		"Check the network between that node and the member. If it is sound, delete the mounter pod that the message names", nil},
	{v1.ReasonMemberNotReady, Waiting, "A member is loading, syncing or not answering",
		"If it stays silent, read its log and check that the ports of [Redis](reference/rediscluster.md#ports), [ZooKeeper](reference/zookeeper.md#ports), " +
			"the [search nodes](reference/searchcluster.md#ports) or [Gluster](reference/glusterpool.md#ports) are open",
		do(readLog, restartMember)},

	{v1.ReasonPaused, InTrouble, "`paused` is set, and there is work waiting. This never sets `Stalled`", "Unset it to go on",
		do(v1.Remedy{Action: v1.ActionResume, When: "To let Drover go on"})},
	{v1.ReasonNoQuorum, InTrouble, "No ZooKeeper leader or search master has a majority of the voters, or fewer than two members of a Gluster replica set serve with all their files",
		"Bring back the members that status names. If they all run, check the network between them",
		do(v1.Remedy{Action: v1.ActionListNodes, When: "Bring back the members that are named above. If they all run, check the network between their nodes"})},
	{v1.ReasonUnschedulable, InTrouble, "No node fits a pod", "Add or uncordon a node, or correct `resources` or `podTemplate`",
		do(v1.Remedy{Action: v1.ActionListNodes, When: "If a node is cordoned, as by a drain, uncordon it when it can take pods again"},
			edit("Unless a node is about to come, lower resources or loosen podTemplate"))},
	{v1.ReasonImagePullFailed, InTrouble, "An image cannot be pulled", "Correct `version` or `image`, or add a [pull Secret](guides/install.md#if-the-registry-needs-a-login)",
		do(edit("Correct version or image, or add a pull Secret to podTemplate"))},
	{v1.ReasonCannotStart, InTrouble, "Kubernetes cannot create the pod, its volume or a container",
		"Act on the quoted words: often a quota, an admission rule or a missing StorageClass", do(listWarnings)},
	{v1.ReasonMemberCrashing, InTrouble, "The engine or another container has ended", "Act on the quoted exit. For `OOMKilled`, raise the memory limit",
		do(readLog, edit("Correct what the quoted exit names, such as the memory limit, config or podTemplate"))},
	{v1.ReasonDamaged, InTrouble, "A member's files cannot be trusted", "Nothing while another copy is whole; see [damaged disks](reference/damage.md)",
		do(v1.Remedy{Action: v1.ActionListNodes, When: "Drover rebuilds the member from a whole copy. If that copy is on a node that is down, bring the node back"})},
	{v1.ReasonNodeSilent, InTrouble, "A member's node is not Ready", "Bring it back, or [give it up](troubleshooting.md#a-node-is-down)", do(replaceMember)},
	{v1.ReasonDiskFull, InTrouble, "A volume has less than 1 MiB free, or the engine cannot write to it", "Raise `storage.size`", do(edit("Raise storage.size"))},
	{v1.ReasonMemoryFull, InTrouble, "A Redis primary has reached `maxmemory` with nothing to evict, and refuses writes",
		"Raise the memory limit, add shards or delete keys", do(raiseMemory)},
	{v1.ReasonDataWouldNotFit, InTrouble, "The data is too large for the number of shards, the memory limit or the volume size asked for, or one key is too large to move",
		"Raise that size, delete data or keep more shards", do(edit("If memory is short, raise resources.limits.memory, or keep more shards"))},
	{v1.ReasonDrainBlocked, InTrouble, "A member that is to go holds data that no other may take",
		"Lower the named index's replicas or change its allocation rules, discard a Redis shard's stray keys, or keep the member",
		do(edit("To keep the member instead, take back the change"))},
	{v1.ReasonSecretMissing, InTrouble, "A Secret that the spec names, or one of its keys, is absent or empty",
		"Create it. Until then the last password holds, and changes to the spec wait", do(edit("If the spec has the wrong name or key, correct it"))},
	{v1.ReasonAwaitingAddress, InTrouble, "A member has no address for clients", "Check the quota for Services. With `expose`, check the load balancer, or that the node has an IPv4 address",
		do(listWarnings, edit("To do without outside addresses, remove expose"))},
	{v1.ReasonAwaitingUpload, InTrouble, "`spec.restore` has paths and no store", "[Upload the files](guides/move-in.md#from-files)",
		do(v1.Remedy{Action: v1.ActionUpload, When: "Send a file or folder for each of restore.paths"})},
	{v1.ReasonSourceUnreachable, InTrouble, "The source in `spec.follow` does not answer, or has no primary. What has arrived can still be read",
		"Check the address and the source's NetworkPolicy. If the source is gone, [go ahead without it](guides/move-in.md#when-the-source-is-gone)",
		do(edit("If follow.address is wrong, correct it"), cutOver)},
	{v1.ReasonStepFailed, InTrouble, "An action failed, and is being retried", "If it lasts, act on the quoted error", do(listWarnings)},

	{v1.ReasonSpecRefused, NeedsPerson, "The spec cannot be applied. The last accepted one stays in force", "Correct the field that the message names",
		do(edit("Correct the field that is named above"))},
	{v1.ReasonConfigRejected, NeedsPerson, "The engine rejects `config`, and runs with the last good one, or with the defaults if there was none",
		"Correct or remove the quoted setting", do(edit("Correct or remove that setting"))},
	{v1.ReasonCertificateRejected, NeedsPerson, "A Secret with a certificate or an authority is unusable. The last good one stays in force",
		"[Correct it](reference/security.md#your-certificate)", do(edit("If the spec has the wrong name or key, correct it"))},
	{v1.ReasonVersionMismatch, NeedsPerson, "The image holds another distribution or minor version than the spec names",
		"Make `image`, `version` and `distribution` agree", do(edit("Make image, version and distribution agree"))},
	{v1.ReasonMemoryTooSmall, NeedsPerson, "A pod's memory limit is too small to start in", "Raise the limit, or the LimitRange that set it", do(raiseMemory)},
	{v1.ReasonIPv6Unsupported, NeedsPerson, "A new cluster's pods have IPv6 as their first address", "Use a Kubernetes cluster with IPv4, alone or first",
		do(v1.Remedy{Action: v1.ActionListNodes, When: "Use a Kubernetes cluster whose pods have IPv4 as their first address"})},
	{v1.ReasonNameTaken, NeedsPerson, "An object that Drover did not make has a name that it needs", "Delete that object, or rename the cluster", nil},
	{v1.ReasonForeignData, NeedsPerson, "A volume holds data of another member or cluster, so the engine is not started",
		"Put the right volume back, or [replace the member](reference/operation.md#replacemember)", do(replaceMember)},
	{v1.ReasonVolumeStranded, NeedsPerson, "A volume is on a node that is gone, and may hold the newest copy",
		"Bring the node back, or replace the member and go on without that copy", do(replaceMember)},
	{v1.ReasonOnlyCopy, NeedsPerson, "A volume is to go, and the spec has no other member that could take its data",
		"Add a member. Or delete the Operation, or the pod if its claim is deleted and the data can go", do(edit("To keep the data, add a member"))},
	{v1.ReasonDataLost, NeedsPerson, "No volume is sure to have a copy of some data", "Bring a volume back, or [accept the loss](reference/operation.md#acceptdataloss)",
		do(v1.Remedy{Action: v1.ActionAcceptDataLoss, When: "If no volume can be brought back, go on without that data"})},
	{v1.ReasonSlotsUnassigned, NeedsPerson, "No member of a RedisCluster owns or remembers some slots, as after a `CLUSTER DELSLOTS`",
		"Run `CLUSTER ADDSLOTS` on the primary that holds their keys",
		do(v1.Remedy{Action: v1.ActionConnect, When: "Run CLUSTER ADDSLOTS on the primary that holds their keys, named with --member"})},
	{v1.ReasonReshardRefused, NeedsPerson,
		"Spreading the data over other members would harm it: search indexes on Redis 8.0 to 8.2, or more directories than a Gluster member may watch",
		"Do what the message says, or take the change back", do(edit("Do what is advised above, or take back the change of shards or members"))},
	{v1.ReasonSecurityMissing, NeedsPerson, "The OpenSearch image lacks the security plugin, so the server is not started",
		"Use an image that has it, or set `auth.disabled`", do(edit("Name an image with the security plugin, or set auth.disabled"))},
	{v1.ReasonSplitBrain, NeedsPerson, "The copies of some files in a GlusterPool disagree, and cannot be read", "Choose a copy of each, with the commands in the message", nil},
	{v1.ReasonClaimsInUse, NeedsPerson, "A GlusterPool is to stop or to get TLS, and pods use its claims", "[Stop them](reference/glusterpool.md#you-need-to-turn-on-tls), or take back the change",
		do(edit("Stop the pods that use the pool's claims, or take back the change of stopped or tls.disabled"))},
	{v1.ReasonVolumesRemain, NeedsPerson, "A GlusterPool has been deleted, and still has volumes", "Delete the claims or PersistentVolumes that the message names",
		do(v1.Remedy{Action: v1.ActionListVolumes, When: "Find the claims, and delete those that can go"})},
	{v1.ReasonRestoreFailed, NeedsPerson, "The backup in `spec.restore` cannot be reached, is damaged, or does not suit this cluster",
		"Mend the named cause, or [name another backup](troubleshooting.md#a-backup-or-a-restore-fails)", do(edit("Unless the cause is in the store or its Secret, correct the spec"))},
	{v1.ReasonSourceUnfit, NeedsPerson, "The source refuses the login, or has a version, a module, a shape or a size that this cluster cannot take",
		"Mend the named cause. Following then begins by itself", do(edit("Unless the cause is in the source or in the Secret, correct the spec"))},
	{v1.ReasonFollowingStopped, NeedsPerson, "A member has stopped following so as to keep its data: the source has come back without it, or has moved slots",
		"[Cut over, or copy the source anew](reference/follow.md#when-following-stops)",
		do(cutOver, v1.Remedy{Action: v1.ActionReplaceMember, When: "To give up the member's copy, and follow the source as it is now"})},
	{v1.ReasonFenced, NeedsPerson, "Another cluster has taken over from this one, which refuses writes", "Delete it, or [go back](guides/move-in.md#go-back-to-the-old-cluster)",
		do(v1.Remedy{Action: v1.ActionConnect, When: "To take writes here again, remove spec.follow from the other cluster, and run ACL DELUSER drover-fence on each primary"})},
	{v1.ReasonRecordUnusable, NeedsPerson, "The [record](architecture.md#the-record) is damaged, or has a format that this Drover does not read. Nothing is observed or healed",
		"Run the Drover that wrote it, restore the ConfigMap, or delete it to have it rebuilt", nil},
}

var reasonsByName = func() map[string]Reason {
	byName := make(map[string]Reason, len(Reasons))
	for _, reason := range Reasons {
		byName[reason.Name] = reason
	}
	return byName
}()
