package mask

import (
	"encoding/base64"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

func TestEachFormIsHidden(t *testing.T) {
	b64 := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	var m Mask
	m.Add(`p@ss "w/<ord>`, "true", "first line\nsecond line\n", "postgres://app:in%2Durl@db/app", "abcdef", "defghi", "Server=db;Password=in-a-string;")
	for text, want := range map[string]string{
		`is p@ss "w/<ord>.`: "is ***.", `p@ss \"w/\u003cord\u003e`: "***", `p@ss \"w/<ord>`: "***", "p%40ss+%22w%2F%3Cord%3E": "***", "p%40ss%20%22w%2F%3Cord%3E": "***",
		b64(`p@ss "w/<ord>`): "***", "true": "true", "> second line <": "> *** <", "in-url, in%2Durl": "***, ***", "abcdefghi": "***", "in-a-string": "***",
	} {
		if got := m.Hide(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
	for _, user := range []string{"a:", "ab:", "abc:"} {
		if got := m.Hide(b64(user + `p@ss "w/<ord>` + "\n")); !strings.Contains(got, "***") || len(got) > 15 {
			t.Errorf("in a login: got %q", got)
		}
	}
}

func TestALogLosesEveryCredential(t *testing.T) {
	var m Mask
	m.Add("Zq7x9", "Tr0ub4'dor-horse", "export API=tok-envfile\nOTHER='pw in quotes'\n", `{"sig": "sec\/json-1", "pin": 1, "password": "abc"}`,
		"app:pw-godsn@tcp(db:3306)/shop", "db:5432:shop:app:pw-pgpass", "phrase: correct horse battery\n")
	m.AddSetting("DB_PASSWORD", "envPass")
	m.AddSetting("URL", "postgres://app:urlPass@db/app")
	m.AddSetting("app.properties", "host=database\ndb.password=propertyPass")
	for text, want := range map[string]string{
		"pin Zq7x9, not Zq7x9a": "pin ***, not Zq7x9a", "abc or abcd": "*** or abcd",
		`+ psql 'Tr0ub4'"'"'dor-horse'`: "+ psql '***'", `'Tr0ub4'\''dor-horse'`: "'***'",
		"sent tok-envfile, pw in quotes": "sent ***, ***", "sec/json-1": "***", "pw-godsn pw-pgpass": "*** ***",
		"correct horse battery": "***", "envPass urlPass propertyPass database": "*** *** *** database",

		// Values that it was never given.
		"to redis://:p@ss/w@cache:6379": "to redis://:***@cache:6379", "mysql://u:123@db": "mysql://u:***@db",
		"PGPASSWORD=x y": "PGPASSWORD=*** y", `{"apiKey":"a b","n":1}`: `{"apiKey":"***","n":1}`, "token: abc": "token: ***",
		`msg="secret_key=a1 given"`: `msg="secret_key=*** given"`, `\"password\":\"a\"`: `\"password\":\"***\"`,
		"--db-password hunter2 --host db": "--db-password *** --host db", "Authorization: Bearer ey.J1": "Authorization: Bearer ***",
	} {
		if got := m.HideLog(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestOrdinaryTextStays(t *testing.T) {
	var m Mask
	m.Add("true", "1", "app")
	m.AddSetting("PASSWORD_FILE", "/etc/secret")
	for _, text := range []string{
		"true: 1 application", "reading the token: connection refused", "PASSWORD_FILE=/etc/secret PWD=/srv bypass=1", "primary_key=id",
		"http://host:8080/a@b", "image repo:tag@sha256:00", "Basic authentication failed", "PASSWORD= is empty", `secret "db" not found`,
	} {
		if got := m.HideLog(text); got != text {
			t.Errorf("%q: got %q", text, got)
		}
	}
	if got := m.Hide("hookorder why app -n app"); got != "hookorder why app -n app" {
		t.Errorf("a command of ours: got %q", got)
	}
}

// BenchmarkHideLog shows, as a ratio, what a large Secret adds to the masking of 1 MiB of log.
func BenchmarkHideLog(b *testing.B) {
	random := rand.NewChaCha8([32]byte{})
	var bundle strings.Builder
	for line := make([]byte, 48); bundle.Len() < 220<<10; {
		_, _ = random.Read(line)
		bundle.WriteString(base64.StdEncoding.EncodeToString(line) + "\n")
	}
	log := strings.Repeat("level=info msg=\"connecting to the database\" attempt=12\n", 19000)
	timed := func(secret string) time.Duration {
		var m Mask
		m.Add(secret)
		start := time.Now()
		m.HideLog(log)
		return time.Since(start)
	}
	var small, large time.Duration
	for b.Loop() {
		small, large = small+timed("a-password"), large+timed(bundle.String())
	}
	b.ReportMetric(float64(large)/float64(small), "x-a-small-secret")
}
