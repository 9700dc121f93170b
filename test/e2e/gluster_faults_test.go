//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"drover.dev/drover/internal/engine/gluster/share"
	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/glustertest"
)

const (
	// seedTree makes 200 files in nested folders, and a link.
	seedTree = `for d in {1..4}; do mkdir -p tree/$d/deep; for f in {1..25}; do echo $RANDOM >tree/$d/$f; echo $RANDOM >tree/$d/deep/$f; done; done
		head -c 20M /dev/urandom >tree/large; ln -s large tree/link; sync -f .`
	// workInNewFolders keeps young directories in use, which Gluster alone resets to mode 000 when a second set arrives.
	workInNewFolders = `(for d in {1..300}; do [ -e stop ] && break; mkdir "$HOSTNAME-$d"
		for f in {1..5}; do echo >"$HOSTNAME-$d/$f"; sleep 0.2; done; done) >"$HOSTNAME.log" 2>&1 </dev/null &`
	sumTree = `find tree \( -type f -exec sha256sum {} + \) -o -printf '%p %y %l %m %U:%G\n' | LC_ALL=C sort | sha256sum`
)

// busyPool is a pool with a tree of files in a claim, to which a pod writes on.
type busyPool struct {
	*glustertest.Pool
	claim          glustertest.Claim
	writer, reader glustertest.User
	files          *glustertest.Files
	tree           string
}

func startBusyPool(t *testing.T) *busyPool {
	t.Helper()
	return startBusyPoolWith(t, "members: 3")
}

func startBusyPoolWith(t *testing.T, fields string) *busyPool {
	t.Helper()
	p := &busyPool{Pool: glustertest.Start(t, fields)}
	p.claim = glustertest.NewClaim(t, harness.NewNamespace(t), p.Class(), "files", "200Mi")
	p.writer, p.reader = p.claim.Use(t, nodeName(t, 0)), p.claim.Use(t, nodeName(t, 1))
	p.tree = p.writer.Run(t, seedTree+"; "+sumTree)
	p.files = glustertest.StartLedger(t, p.writer, p.reader)
	return p
}

func (p *busyPool) settle(t *testing.T) {
	t.Helper()
	p.AwaitReady(t)
	p.files.CheckUnbroken(t)
}

// memberOn is the ordinal of a member on that node.
func (p *busyPool) memberOn(t *testing.T, node string) int {
	t.Helper()
	for ordinal, pod := range p.Pods(t) {
		if pod.Spec.NodeName == node {
			return ordinal
		}
	}
	t.Fatalf("no member is on %s", node)
	return 0
}

func (p *busyPool) mounterOn(t *testing.T, node string) string {
	t.Helper()
	return p.Namespace.Kubectl(t, "get", "pods", "-l", "drover.dev/mounter-of", "--field-selector=spec.nodeName="+node, "-o", "jsonpath={.items[0].metadata.name}")
}

// expectRebuilt looks at the bricks themselves in the first moment in which status says Ready again.
func (p *busyPool) expectRebuilt(t *testing.T, ordinals ...int) {
	t.Helper()
	harness.AwaitWithin(t, 4*harness.Deadline, "Ready", func() error { return p.Expect(harness.Ready, true) })
	for _, ordinal := range ordinals {
		expectEqual(t, "the tree on the rebuilt brick", p.OnMember(t, ordinal, `cd "$brick"/claims/*; `+sumTree), p.tree)
		expectEqual(t, "its size limit", p.OnMember(t, ordinal, `getfattr --only-values -m limit-set "$brick"/claims/* | od -An -N8 -tu8 --endian=big`), fmt.Sprint(200<<20))
	}
}

func TestGlusterMountOutlivesFaults(t *testing.T) {
	p := startBusyPool(t)
	far := nodeName(t, 2)

	p.Step(t, "a member's pod is deleted", func(t *testing.T) {
		pod := p.Pod(t, p.Member(0))
		harness.DeletePods(t, pod)
		harness.AwaitSuccessor(t, pod)
		p.settle(t)
	})
	p.Step(t, "a brick is killed", func(t *testing.T) {
		harness.Kill(t, p.Pod(t, p.Member(1)), "glusterfsd")
		p.AwaitTrouble(t, p.Member(1))
		p.settle(t)
	})
	p.Step(t, "glusterd takes the definition anew beside a running brick", func(t *testing.T) {
		for _, ordinal := range []int{1, 2} {
			pod := p.Pod(t, p.Member(ordinal))
			harness.Signal(t, pod, "glusterd", "STOP")
			p.OnMember(t, ordinal, `rm -r "/data/glusterd/vols/$volume"`)
			harness.Kill(t, pod, "glusterd")
			p.AwaitTrouble(t, pod.Name)
			p.settle(t)
		}
	})
	p.Step(t, "quotad hangs", func(t *testing.T) {
		p.OnMember(t, 2, "kill -STOP $(cat /var/run/gluster/quotad/quotad.pid)")
		p.AwaitCondition(t, harness.Available, false, "writes wait for the quotad of "+p.Member(2))
		p.settle(t)
	})
	p.Step(t, "two glusterds hang", func(t *testing.T) {
		for _, signal := range []string{"STOP", "CONT"} {
			harness.Signal(t, p.Pod(t, p.Member(0)), "glusterd", signal)
			harness.Signal(t, p.Pod(t, p.Member(1)), "glusterd", signal)
			if signal == "STOP" {
				p.AwaitCondition(t, harness.Available, false, "no new mount can reach a quorum")
			}
		}
		p.settle(t)
	})
	p.Step(t, "a node's network is cut", func(t *testing.T) {
		member := p.Member(p.memberOn(t, far))
		plugIn := harness.Unplug(t, far)
		p.AwaitCondition(t, harness.Available, false, "wait until clients give up on "+member)
		p.AwaitTrouble(t, member)
		p.AwaitCondition(t, harness.Available, true)
		available := time.Now()
		p.files.AwaitWrites(t)
		// A quotad that began to wait only now would take 10 s.
		for _, wait := range p.files.WaitsSince(available.Add(7 * time.Second)) {
			if wait.From.Before(available) {
				t.Errorf("it was Available at %s, and a write waited %s", available.UTC().Format(time.TimeOnly), wait)
			}
		}
		glustertest.NewClaim(t, p.claim.Namespace, p.Class(), "meanwhile", "10Mi").AwaitBound(t)
		plugIn()
		p.settle(t)
	})
	p.Step(t, "a mount loses one brick", func(t *testing.T) {
		mounter, member := p.mounterOn(t, far), p.Member(p.memberOn(t, nodeName(t, 1)))
		join := harness.SeparatePods(t, p.Pod(t, mounter), p.Pod(t, member))
		p.AwaitCondition(t, harness.Ready, false, mounter+" is not connected to "+member)
		join()
		p.settle(t)
	})
	p.Step(t, "every pod of Drover restarts", func(t *testing.T) {
		harness.RestartDrover(t)
		p.settle(t)
	})
	p.Step(t, "the pool is rolled", func(t *testing.T) {
		before := p.Pods(t)
		p.Edit(t, "resources: {limits: {memory: 1Gi}}")
		p.settle(t)
		for _, old := range before {
			if p.Pod(t, old.Name).UID == old.UID {
				t.Fatalf("%s has not restarted", old.Name)
			}
		}
	})
	p.Step(t, "all members restart at once, with no operator", func(t *testing.T) {
		start, pods := harness.StopOperator(t), p.Pods(t)
		harness.DeletePods(t, pods...)
		for _, pod := range pods {
			harness.AwaitSuccessor(t, pod)
		}
		p.files.AwaitWrites(t)
		start()
		p.AwaitReady(t)
		p.files.Check(t)
		expectEqual(t, "the tree", p.reader.Run(t, sumTree), p.tree)
	})
}

// The mount is given a definition with bricks that do not exist, and is never told of the right one.
func TestGlusterMountFindsBricksThatItMissed(t *testing.T) {
	p := startBusyPool(t)
	mounter := p.mounterOn(t, nodeName(t, 1))
	editDefinitions := func(t *testing.T, edit string) {
		for ordinal := range 3 {
			p.OnMember(t, ordinal, `sed -i '`+edit+`' "/data/glusterd/vols/$volume"/*fuse.vol`)
		}
	}
	awaitMount := func(t *testing.T, astray bool) {
		harness.Await(t, "the mount to change its definition", func() error {
			definition := p.Namespace.Kubectl(t, "exec", mounter, "--", "bash", "-c",
				"cat $0/.meta/graphs/active/volfile 2>&1 || true", path.Join(share.MounterDir, share.MountPoint))
			if whole := strings.Contains(definition, "remote-subvolume") && !strings.Contains(definition, "-gone"); whole == astray {
				return errors.New(definition)
			}
			return nil
		})
	}
	miss := func(t *testing.T, bricks int) {
		for ordinal := range bricks {
			editDefinitions(t, `s|remote-subvolume `+p.OnMember(t, ordinal, `echo "$brick"`)+`$|&-gone|`)
		}
		harness.Signal(t, p.Pod(t, mounter), "glusterfs", "HUP")
		awaitMount(t, true)
		editDefinitions(t, `s/-gone$//`)
		awaitMount(t, false)
		p.settle(t)
	}

	p.Step(t, "one, with a file open", func(t *testing.T) {
		p.reader.Run(t, `(exec 3<tree/large; until [ -e /tmp/read ]; do sleep 0.2; done; cmp - tree/large <&3; echo $? >/tmp/result) &>/dev/null </dev/null &`)
		miss(t, 1)
		expectEqual(t, "the result of reading it", p.reader.Run(t, `touch /tmp/read; until [ -s /tmp/result ]; do sleep 0.2; done; cat /tmp/result`), "0")
	})
	p.Step(t, "two, which were its quorum", func(t *testing.T) { miss(t, 2) })
}

// A restarted brick knows an open directory by its ID alone. Debian's quota module never answers a few of the statfs calls for such.
func TestGlusterStatfsOutlivesARestart(t *testing.T) {
	const directories = 200
	p := glustertest.Start(t, "members: 3")
	user := glustertest.NewClaim(t, harness.NewNamespace(t), p.Class(), "files", "20Mi").Use(t, nodeName(t, 0))
	user.Run(t, fmt.Sprintf(`touch /tmp/sizes; for d in {1..%d}; do mkdir -p $d/open
		(cd $d/open; exec flock -s /tmp/sizes bash -c 'until [ -e /tmp/ask ]; do sleep 5; done; stat -f -c "%%b %%S" /proc/self/cwd') >>/tmp/sizes 2>&1 </dev/null & done`, directories))

	pods := p.Pods(t)
	harness.DeletePods(t, pods...)
	for _, pod := range pods {
		harness.AwaitSuccessor(t, pod)
	}
	p.AwaitReady(t)
	answers := user.Run(t, `touch /tmp/ask; flock -w 60 /tmp/sizes true || true
		while read -r blocks size; do echo $((blocks * size)); done </tmp/sizes | sort | uniq -c`)
	expectEqual(t, "how many answers gave which size", answers, fmt.Sprint(directories, 20<<20))
}

func TestGlusterRebuilds(t *testing.T) {
	p := startBusyPool(t)

	p.Step(t, "a member loses its volume", func(t *testing.T) {
		harness.DeleteWithVolumes(t, p.Pod(t, p.Member(0)))
		p.AwaitTrouble(t, p.Member(0))
		p.expectRebuilt(t, 0)
		p.settle(t)
	})
	p.Step(t, "a brick is emptied under a running member", func(t *testing.T) {
		// In the background, since the agent ends the container as soon as it notices.
		p.OnMember(t, 1, `kill -STOP $(cat /var/run/gluster/vols/*/"$HOSTNAME"-*"${brick##*/}".pid); find "$brick" -mindepth 1 -delete &>/dev/null &`)
		p.AwaitTrouble(t, p.Member(1))
		p.expectRebuilt(t, 1)
		p.settle(t)
	})
	p.Step(t, "ReplaceMember", func(t *testing.T) {
		p.ReplaceMember(t, p.Member(2)).AwaitEnd(t, harness.Ready)
		p.expectRebuilt(t, 2)
		p.settle(t)
	})
	p.Step(t, "two of three lose their volumes", func(t *testing.T) {
		harness.DeleteWithVolumes(t, p.Pod(t, p.Member(0)), p.Pod(t, p.Member(2)))
		p.AwaitCondition(t, harness.Stalled, true, "AcceptDataLoss", p.Member(1)+" may lack")
		p.Operate(t, "accept", fmt.Sprintf("type: AcceptDataLoss, confirm: %q", p.Status(t).DataLossToken)).AwaitEnd(t, harness.Ready)
		p.expectRebuilt(t, 0, 2)
		p.files.Check(t)
	})
	p.Step(t, "all lose their volumes", func(t *testing.T) {
		p.files.Stop()
		harness.DeleteWithVolumes(t, p.Pods(t)...)
		p.AwaitCondition(t, harness.Stalled, true, "AcceptDataLoss", "every member")
		p.Operate(t, "start-over", fmt.Sprintf("type: AcceptDataLoss, confirm: %q", p.Status(t).DataLossToken)).AwaitEnd(t, harness.Ready)
		p.AwaitReady(t)
		glustertest.NewClaim(t, p.claim.Namespace, p.Class(), "anew", "10Mi").Use(t, nodeName(t, 0)).Run(t, "touch works")
	})
}

func TestGlusterRestartWaitsForHeals(t *testing.T) {
	p := startBusyPool(t)
	// With the healers frozen, what one member misses stays pending. Nothing reads those files, which would heal them too.
	source := p.Pod(t, p.Member(0))

	p.Step(t, "it waits, and says why", func(t *testing.T) {
		p.SignalHealers(t, "STOP", 0, 1)
		harness.Kill(t, p.Pod(t, p.Member(2)), "glusterfsd")
		p.writer.Run(t, "for f in tree/1/?; do echo changed >>$f; done; sync -f .")
		p.Operate(t, "restart", "type: Restart, member: "+source.Name)
		p.AwaitTrouble(t, p.Member(2)+": it is behind", source.Name+" waits: it is a source of [0-9]+ pending heals for "+p.Member(2))
		harness.Hold(t, 2*quietPeriod, "the source keeps running", func() error {
			if now := p.Pod(t, source.Name); now.UID != source.UID || now.DeletionTimestamp != nil {
				return errors.New("it was restarted")
			}
			return nil
		})
		if err := harness.Evict(source, dryRun); err == nil {
			t.Fatal("the budget lets the source be evicted")
		}
	})
	p.Step(t, "it goes on after the heal", func(t *testing.T) {
		p.SignalHealers(t, "CONT", 0, 1)
		harness.AwaitSuccessor(t, source)
		p.settle(t)
	})
}

// Quorum keeps a split brain from arising, so the test writes one onto the bricks: each copy accuses the other two.
func TestGlusterSplitBrain(t *testing.T) {
	p := glustertest.Start(t, "members: 3")
	claim := glustertest.NewClaim(t, harness.NewNamespace(t), p.Class(), "files", "10Mi")
	user := claim.Use(t, nodeName(t, 0))
	user.Run(t, "echo first >file; sync -f .")
	// Until the last copy accuses the others, the file has a source, and a healer would make use of it.
	p.SignalHealers(t, "STOP", 0, 1, 2)
	for ordinal := range 3 {
		p.OnMember(t, ordinal, fmt.Sprintf(`file=$(echo "$brick"/claims/*/file); echo "copy%d" >"$file"
			for other in $(gluster volume info | grep '^Brick[0-9]' | grep -nv "$brick" | cut -d: -f1); do # Bricks are in no order of ordinals.
			  setfattr -n "trusted.afr.$volume-client-$((other - 1))" -v 0x000000010000000000000000 "$file"
			done`, ordinal))
	}
	for ordinal := range 3 {
		p.OnMember(t, ordinal, `id=$(find "$brick/.glusterfs" -samefile "$brick"/claims/*/file -printf %f); touch "$brick/.glusterfs/indices/xattrop/$id"`)
	}
	p.SignalHealers(t, "CONT", 0, 1, 2)
	p.AwaitCondition(t, harness.Stalled, true, "copies of 1 files disagree", "split-brain source-brick")
	expectEqual(t, "the files in split brain", *p.Status(t).SplitBrain, 1)

	p.OnMember(t, 1, `gluster volume heal "$volume" split-brain source-brick "$HOSTNAME:$brick" /claims/`+claim.AwaitBound(t)+"/file")
	p.AwaitReady(t)
	expectEqual(t, "the file", claim.Use(t, nodeName(t, 1)).Run(t, "cat file"), "copy1")
}

// glusterd writes each volfile under another name first, so a folder of that name makes it fail. For the brick's, that fails
// the add-brick after the other peers have committed it. For the clients', it goes unreported.
func TestGlusterGrowsAfterAFailedAttempt(t *testing.T) {
	const (
		ofBrick   = ` "/data/glusterd/vols/$volume/$volume.$HOSTNAME.data-bricks-${brick##*/}.vol.tmp"`
		ofClients = ` "/data/glusterd/vols/$volume/$volume.tcp-fuse.vol.tmp"`
	)
	p := startBusyPool(t)
	p.OnMember(t, 1, "mkdir"+ofBrick+ofClients)
	p.Edit(t, "members: 6")
	p.AwaitTrouble(t, "adding .* to the volume: ")
	p.OnMember(t, 1, "rmdir"+ofBrick)
	p.settle(t)
	expectEqual(t, "the capacity", p.Status(t).Capacity, "2Gi")
	expectEqual(t, "the tree", p.reader.Run(t, sumTree), p.tree)
}

func TestGlusterGrows(t *testing.T) {
	p := startBusyPool(t)

	p.Step(t, "from 3 to 6", func(t *testing.T) {
		for _, user := range []glustertest.User{p.writer, p.reader} {
			user.Run(t, workInNewFolders)
		}
		p.Edit(t, "members: 6")
		p.settle(t)
		expectEqual(t, "complaints and spoilt folders", p.writer.Run(t, `touch stop; sleep 2; cat *.log; find . -type d ! -perm -700`), "")
		expectEqual(t, "the capacity", p.Status(t).Capacity, "2Gi")
		for ordinal := range 6 {
			if held, _ := strconv.Atoi(p.OnMember(t, ordinal, `find "$brick"/claims/*/tree -type f -size +0 | wc -l`)); held < 50 || held > 150 {
				t.Fatalf("member %d holds %d of 201 files", ordinal, held)
			}
		}
		nodes := map[string]string{}
		for _, pod := range p.Pods(t) {
			nodes[pod.Name] = pod.Spec.NodeName
		}
		for set := range slices.Chunk(strings.Fields(p.OnMember(t, 0, `gluster volume info | sed -n 's/^Brick[0-9]*: \(.*\):.*/\1/p'`)), 3) {
			if a, b, c := nodes[set[0]], nodes[set[1]], nodes[set[2]]; a == b || b == c || a == c {
				t.Fatalf("the set %v shares a node: %v", set, nodes)
			}
		}
	})
	p.Step(t, "the old claim mounts, and keeps its limit", func(t *testing.T) {
		late := p.claim.Use(t, nodeName(t, 2))
		expectEqual(t, "the tree", late.Run(t, sumTree), p.tree)
		p.files.Stop()
		expectFailure(t, late, "for f in {1..30}; do dd if=/dev/zero of=fill$f bs=1M count=8 conv=fsync status=none; done", "quota exceeded")
	})
	p.Step(t, "shrinking is refused", func(t *testing.T) {
		p.ExpectRefusal(t, "members: 3", "cannot shrink")
		expectEqual(t, "pods", len(p.Pods(t)), 6)
	})
}
