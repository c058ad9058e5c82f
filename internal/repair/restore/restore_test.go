package restore

import (
	"strings"
	"testing"

	"github.com/hookorder/hookorder/internal/release/manifest"
)

func TestARandomTextGetsThePlainOnesNewlines(t *testing.T) {
	for _, c := range [][3]string{
		{"key: AAA\n", "key: BBB", "key: BBB\n"}, {"a\n  AAA\nb\n\n", "a\n\n  BBB\nb", "a\n  BBB\nb\n\n"}, {"a  \n", "a", "a  \n"}, {"a\nb\n", "other", "other"},
	} {
		if got := inShapeOf(c[0], c[1]); got != c[2] {
			t.Errorf("%q in the shape of %q: got %q", c[1], c[0], got)
		}
	}
}

func TestAListThatIsAHookIsJoinedAgain(t *testing.T) {
	const list = "# Source: c/t.yaml\n{apiVersion: v1, kind: List, metadata: {annotations: {helm.sh/hook: post-install}}, items: [{apiVersion: v1, kind: Secret, metadata: {name: s}, type: old}]}"
	for _, c := range []struct {
		name      string
		installed bool
		want      string
	}{{"s", false, "kind: List"}, {"s", true, "{apiVersion: v1, kind: Secret"}, {"random", false, "use plain helm"}} {
		plain, _ := Read(list)
		given, _ := manifest.Read(strings.NewReader("{apiVersion: v1, kind: Secret, metadata: {name: " + c.name + ", annotations: {" + manifest.FilenameAnnotation + ": c/t.yaml}}, type: real}"))
		var got string
		if err := plain.Into(given, func(*manifest.Object) bool { return c.installed }); err != nil {
			got = err.Error() + " real"
		} else if pieces, err := given.Text(); err == nil {
			got = strings.Join(pieces, "")
		}
		if !strings.Contains(got, c.want) || !strings.Contains(got, "real") || c.installed && strings.Contains(got, "List") {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
