package member

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestQuotadIsReportedOnlyForTroubleThatLasts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		signs := quotadSigns{time.Now(), time.Now()}
		for _, look := range []struct {
			name                            string
			answers, serves, silent, heldUp bool
		}{
			{name: "one slow lookup", answers: true},
			{name: "a second slow lookup", answers: true, heldUp: true},
			{name: "a lookup that is served", answers: true, serves: true},
			{name: "one ping with no answer"},
			{name: "a second ping with no answer", silent: true},
		} {
			time.Sleep(time.Second + callTimeout)
			if silent, heldUp := signs.note(look.answers, look.serves); silent != look.silent || heldUp != look.heldUp {
				t.Errorf("after %s, silent is %t and heldUp is %t", look.name, silent, heldUp)
			}
		}
	})
}
