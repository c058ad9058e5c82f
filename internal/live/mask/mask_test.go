package mask

import (
	"encoding/base64"
	"strings"
	"testing"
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
