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

func TestAListThatComesWholeStaysSo(t *testing.T) {
	const list = "# Source: c/t.yaml\n{apiVersion: v1, kind: List, metadata: {annotations: {helm.sh/hook: post-install}}, items: [{apiVersion: v1, kind: Secret, metadata: {name: s}}]}"
	plain, _ := Read(list)
	given, _ := manifest.Read(strings.NewReader(list))
	if !plain.Covers(given) {
		t.Error("the plain rendering does not cover it")
	}
	if err := plain.Into(given, nil); err != nil || !given.Objects[0].IsList() {
		t.Errorf("got %v, %v", given.Objects, err)
	}
}

func TestAHookKeepsItsLastNewlinesUnlessHelmCutsItsBlanks(t *testing.T) {
	for _, c := range [][3]string{{"a\n", "a", "a"}, {"a\n", "a\n\n", "a\n\n"}, {"a  \n", "a  \n", "a  \n"}, {"a\n", "a  \n", "a"}} {
		if got := withEndOf(c[0], c[1]); got != c[2] {
			t.Errorf("%q with the end of %q: got %q", c[0], c[1], got)
		}
	}
}

// restored returns an object that Helm 4 has given its post-renderer, as it is after the repair.
func restored(t *testing.T, plainFields, givenFields string) (*manifest.Object, error) {
	t.Helper()
	const start = "# Source: c/t.yaml\n{apiVersion: v1, kind: Secret, "
	marked := strings.ReplaceAll(givenFields, "MARK", manifest.FilenameAnnotation+": c/t.yaml")
	plain, err := Read(start + plainFields + "}")
	if err != nil {
		t.Fatal(err)
	}
	given, err := manifest.Read(strings.NewReader(start + marked + "}"))
	if err != nil {
		t.Fatal(err)
	}
	err = plain.Into(given, func(*manifest.Object) bool { return false })
	return given.Objects[0], err
}

func TestAliasedAnnotationsComeBackWithTheRealValues(t *testing.T) {
	for name, fields := range map[string][2]string{
		"an alias": {
			"metadata: {name: s, labels: &a {k: other}, annotations: *a}",
			"metadata: {name: s, labels: &a {k: real}, annotations: {MARK}}",
		},
		"a merge": {
			"x: &m {annotations: {k: other}}, metadata: {<<: *m, name: s}",
			"x: &m {annotations: {k: real}}, metadata: {<<: *m, name: s, annotations: {MARK}}",
		},
		"a hook with a random name": {
			"metadata: {name: aaa, labels: &a {k: other, helm.sh/hook: test}, annotations: *a}",
			"metadata: {name: bbb, labels: &a {k: real, helm.sh/hook: test}, annotations: {MARK}}",
		},
	} {
		o, err := restored(t, fields[0], fields[1])
		if value, _ := o.Annotation("k"); value != "real" || err != nil {
			t.Errorf("%s: got %q and %v", name, value, err)
		}
	}
}

func TestAnyOtherLossIsRefused(t *testing.T) {
	const metadata = "metadata: {name: s, annotations: {MARK}}, "
	for given, lost := range map[string]bool{"data: {a: x}": true, "data: {a: x, b: random}": false, "data: {a: x, random: y}": false} {
		_, err := restored(t, "metadata: {name: s}, data: {a: x, b: y}", metadata+given)
		if refused := err != nil && strings.Contains(err.Error(), "lacks data.b"); refused != lost {
			t.Errorf("%s: got %v", given, err)
		}
	}
}

func TestThePostRendererAloneRefusesTheTraceOfALoss(t *testing.T) {
	for metadata, refused := range map[string]bool{
		"labels: &a {helm.sh/resource-policy: keep}, annotations: {MARK}":        true,
		"labels: &a {helm.sh/hook: test}, annotations: {MARK}":                   true,
		"labels: &a {helm.sh/hook: test}, annotations: {<<: *a, MARK}":           false,
		"labels: &a {app: shop}, annotations: {MARK}":                            false,
		"labels: {helm.sh/resource-policy: keep}, annotations: {MARK}":           false,
		"labels: &a {helm.sh/resource-policy: keep}, annotations: {not: helm-4}": false,
	} {
		marked := strings.ReplaceAll(metadata, "MARK", manifest.FilenameAnnotation+": c/t.yaml")
		given, _ := manifest.Read(strings.NewReader("{apiVersion: v1, kind: Secret, metadata: {name: s, " + marked + "}}"))
		if err := Vet(given); (err != nil) != refused {
			t.Errorf("%s: got %v", metadata, err)
		}
	}
}
