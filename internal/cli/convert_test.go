package cli

import (
	"bytes"
	"strings"
	"testing"
)

func TestConvertTakesWhatValuesDoNotHoldFromFlags(t *testing.T) {
	convert := func(flags string, wantCode int) (manifests, notes string) {
		var out, log bytes.Buffer
		args := strings.Fields("kubectl-drover convert -f - " + flags)
		if code := Run(t.Context(), args, strings.NewReader("architecture: standalone"), &out, &log); code != wantCode {
			t.Errorf("%s: the exit code is %d: %s", flags, code, &log)
		}
		expectFits(t, log.String())
		return out.String(), log.String()
	}
	_, refusal := convert("", 1)
	expectAll(t, refusal, "--from", "bitnami/redis, bitnami/valkey")

	manifests, notes := convert("--from bitnami/valkey --name cache -n shop", 0)
	expectAll(t, manifests, "name: cache namespace: shop", "distribution: Valkey")
	expectAll(t, notes, "the old cluster answers at cache-valkey-primary.shop.svc:6379")
}
