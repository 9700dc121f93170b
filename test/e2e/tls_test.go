//go:build e2e

package e2e

import (
	"crypto/x509"
	"errors"
	"maps"
	"testing"
	"time"

	"drover.dev/drover/test/harness"
	"drover.dev/drover/test/harness/redistest"
	"drover.dev/drover/test/harness/zktest"
)

// notice is how long a new authority is published before it is used.
const notice = 2 * time.Minute

func renewedTwice(shown []*x509.Certificate) bool { return len(shown) > 2 }

func lastIssuedBy(name string) func([]*x509.Certificate) bool {
	return func(shown []*x509.Certificate) bool { return shown[len(shown)-1].Issuer.CommonName == name }
}

func TestRedisCertificatesAndTheirAuthorityRenew(t *testing.T) {
	const secure, authorityLifetime = "tls: {enabled: true, lifetime: 1m}", 5 * time.Minute
	namespace := harness.NewNamespace(t)
	r, c := redistest.WatchedRedis(t, namespace, "db"), redistest.Watched(t, namespace, "db")
	r.Create(t, redistest.Redis72, "members: 2, sentinel: {}, "+secure)
	c.Create(t, redistest.Spec{Engine: redistest.Valkey91, Shards: 2, Members: 2, More: secure})
	r.StartLedgers(t)
	c.StartLedger(t)
	before, primary := c.Survey(t), r.Primary(t)
	first, err := r.Binding()
	harness.Must(t, err)

	for pods, watch := range map[int]*harness.Certificates{5: r.WatchCertificates(t, redistest.Address), 4: c.WatchCertificates(t, redistest.Address)} {
		watch.Await(t, authorityLifetime, pods, "two renewals, and a new authority", func(shown []*x509.Certificate) bool {
			return renewedTwice(shown) && shown[0].Issuer.String() != shown[len(shown)-1].Issuer.String()
		})
	}
	harness.Await(t, "the first authority to be dropped", func() error {
		if now, err := r.Binding(); err != nil || now["ca.crt"][:len(first["ca.crt"])/2] == first["ca.crt"][:len(first["ca.crt"])/2] {
			return errors.Join(errors.New("it is in the binding"), err)
		}
		return nil
	})
	r.Settle(t)
	expectNoRestart(t, before, c.Settle(t))
	expectEqual(t, "the primary's run", r.Primary(t).Info["run_id"], primary.Info["run_id"])
	for _, ledger := range append(r.Ledgers, c.Ledger) {
		harness.Must(t, ledger.Failure())
	}
	switchOver(t, r, "after")
	c.Reshard(t, 3, nil)
}

func TestZooKeeperCertificatesRenew(t *testing.T) {
	e := zktest.Start(t, "members: 3, tls: {enabled: true, lifetime: 3m}")
	if answer, err := zktest.Say(e.Pods(t)[0].Status.PodIP+":2181", nil, "srvr"); err == nil {
		t.Fatalf("the plain port answers %q", answer)
	}
	before := e.Pods(t)
	e.WatchCertificates(t, zktest.Address).Await(t, 6*time.Minute, 3, "two renewals", renewedTwice)
	e.Settle(t)
	expectSamePods(t, e.Cluster, before)
}

func TestCertificateOfTheUsers(t *testing.T) {
	namespace := harness.NewNamespace(t)
	hosts := []string{"*." + namespace.Name + ".svc.cluster.local"}
	namespace.SetSecret(t, "certificate", harness.NewCertificate(t, "first", hosts...))
	const secure = "tls: {enabled: true, secretName: certificate}"
	c, e := redistest.Watched(t, namespace, "db"), zktest.Watched(t, namespace, "db")
	c.Create(t, redistest.Spec{Shards: 1, Members: 2, More: secure + ", expose: {type: NodePort}"})
	e.Create(t, "members: 1, "+secure)
	c.StartLedger(t)
	e.StartLedger(t)
	watches := map[int]*harness.Certificates{2: c.WatchCertificates(t, redistest.Address), 1: e.WatchCertificates(t, zktest.Address)}
	awaitIssuer := func(t *testing.T, name string) {
		t.Helper()
		for pods, watch := range watches {
			watch.Await(t, notice+harness.Deadline, pods, "a certificate by "+name, lastIssuedBy(name))
		}
	}

	good := harness.NewCertificate(t, "second", hosts...)
	mismatched := maps.Clone(good)
	mismatched["tls.key"] = harness.NewCertificate(t, "other")["tls.key"]
	for cause, bad := range map[string]map[string]string{"no pair": mismatched, "not valid for the name db-": harness.NewCertificate(t, "third", "example.com")} {
		c.Step(t, cause, func(t *testing.T) {
			namespace.SetSecret(t, "certificate", bad)
			c.AwaitCondition(t, harness.Stalled, true, "certificate is not rolled out", cause)
			e.AwaitCondition(t, harness.Stalled, true, "certificate is not rolled out", cause)
			replica := c.Survey(t).Replicas()[0].Pod
			harness.DeletePods(t, replica)
			harness.AwaitSuccessor(t, replica)
			c.AwaitMatch(t)
			awaitIssuer(t, "first")
		})
	}
	c.Step(t, "one from another authority", func(t *testing.T) {
		namespace.SetSecret(t, "certificate", good)
		c.AwaitCondition(t, harness.Reconciling, true, "the binding has the new authority")
		harness.Hold(t, 4*quietPeriod, "clients have time to learn of it", func() error { awaitIssuer(t, "first"); return nil })
		awaitIssuer(t, "second")
		e.Settle(t)
		c.Switchover(t, c.Primary(t, 0).Pod.Name)
	})
	c.Step(t, "then Drover's own", func(t *testing.T) {
		c.Edit(t, "tls: {secretName: null}")
		watches[2].Await(t, notice+harness.Deadline, 2, "Drover's certificate", lastIssuedBy(namespace.Name+".db-rediscluster"))
		c.Reshard(t, 2, nil)
	})
}
