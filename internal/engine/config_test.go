package engine

import (
	"errors"
	"strings"
	"testing"

	v1 "drover.dev/drover/api/v1"
)

func spellOne(raw string) (string, error) {
	spelt, err := Spell(v1.Config{"name": {Raw: []byte(raw)}}, Spelling{True: "on", False: "off", Separator: ","}, func(_, value string) error {
		if value == "forbidden" {
			return errors.New("is not for users")
		}
		return nil
	})
	return spelt["name"], err
}

func TestSpell(t *testing.T) {
	for raw, want := range map[string]string{
		`true`:                 "on",
		`false`:                "off",
		`"true"`:               "true",
		`"null"`:               "null",
		`""`:                   "",
		`"say \"hi\" \\ $x ☃"`: `say "hi" \ $x ☃`,
		`-1`:                   "-1",
		`0.25`:                 "0.25",
		`1e+09`:                "1000000000",
		`9007199254740993`:     "9007199254740993",
		`[900, "a b", true]`:   "900,a b,on",
		`[]`:                   "",
	} {
		if got, err := spellOne(raw); err != nil || got != want {
			t.Errorf("%s is spelt %q, %v; want %q", raw, got, err, want)
		}
	}
}

func TestSpellRefusesByName(t *testing.T) {
	for raw, want := range map[string]string{
		``:              "has no value",
		`null`:          "has no value",
		`[1, null]`:     "has no value",
		`"a\nb"`:        "has a newline",
		`"a\rb"`:        "has a newline",
		`"a\u0000"`:     "has a newline",
		`["a", "b\nc"]`: "has a newline",
		`{"a": 1}`:      "must be a string",
		`[[1]]`:         "must be a string",
		`"forbidden"`:   "is not for users",
	} {
		if got, err := spellOne(raw); err == nil || !strings.HasPrefix(err.Error(), `config: "name" `+want) {
			t.Errorf("%s gives %q, %v; want %q", raw, got, err, want)
		}
	}
}

func TestSpellBoundsTheSize(t *testing.T) {
	fits := strings.Repeat("x", MaxConfigBytes-len(`name""`))
	if _, err := spellOne(`"` + fits + `"`); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	if _, err := spellOne(`"x` + fits + `"`); err == nil {
		t.Error("one byte over the limit is accepted")
	}
}
