package graph

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hookorder/hookorder/internal/release/manifest"
)

func read(t *testing.T, documents ...string) []*manifest.Object {
	t.Helper()
	stream, err := manifest.Read(strings.NewReader("---\n" + strings.Join(documents, "\n---\n")))
	if err != nil {
		t.Fatal(err)
	}
	return stream.Objects
}

func object(t Type, name, rest string) string {
	return fmt.Sprintf("{apiVersion: %s/v1, kind: %s, metadata: {name: %s}, %s}", t.Group, t.Kind, name, rest)
}

func dependent(name, on string) string {
	return object(ConfigMap, name+", annotations: {config.kubernetes.io/depends-on: '/namespaces/demo/ConfigMap/"+on+"'}", "")
}

func TestSorted(t *testing.T) {
	for want, documents := range map[string][]string{
		"[Namespace/n PriorityClass/p Secret/s Role/r ClusterRole/c RoleBinding/b ServiceAccount/a Service/s Job/j Unknown/u]": {
			object(Type{"x", "Unknown"}, "u", ""), object(Job, "j", ""), object(Service, "s", ""), object(ServiceAccount, "a", ""),
			object(RoleBinding, "b", ""), object(Role, "r", ""), object(ClusterRole, "c", ""), object(Secret, "s", ""),
			object(priorityClass, "p", ""), object(Namespace, "n", ""),
		},
		"[ServiceAccount/a Secret/token]": {
			object(Secret, "token, annotations: {kubernetes.io/service-account.name: a}", "type: kubernetes.io/service-account-token"),
			object(ServiceAccount, "a", "secrets: [name: token]"),
		},
		"[ConfigMap/c ConfigMap/b ConfigMap/a]": {dependent("a", "b"), dependent("b", "c"), dependent("c", "absent")},
		"[ConfigMap/x ConfigMap/y ConfigMap/w]": {dependent("w", "y"), dependent("x", "y"), dependent("y", "x")}, // a cycle
	} {
		if got := fmt.Sprint(New(read(t, documents...), Options{Namespace: "demo"}).Sorted()); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestSubjectForms(t *testing.T) {
	for subject, covers := range map[string]bool{
		"kind: ServiceAccount, name: a":                     true,
		"kind: ServiceAccount, name: a, namespace: demo":    true,
		"kind: ServiceAccount, name: a, namespace: other":   false,
		"kind: ServiceAccount, name: b":                     false,
		"kind: User, name: 'system:serviceaccount:demo:a'":  true,
		"kind: User, name: 'system:serviceaccount:other:a'": false,
		"kind: User, name: a":                               false,
		"kind: Group, name: 'system:serviceaccounts'":       true,
		"kind: Group, name: 'system:serviceaccounts:demo'":  true,
		"kind: Group, name: 'system:serviceaccounts:other'": false,
		"kind: Group, name: 'system:authenticated'":         true,
		"kind: Group, name: 'system:unauthenticated'":       false,
	} {
		g := New(read(t,
			object(BarePod, "p", "spec: {serviceAccount: a}"),
			object(RoleBinding, "b", "roleRef: {kind: ClusterRole, name: sum}, subjects: [{"+subject+"}]"),
			object(ClusterRole, "sum, labels: {part: x}", "aggregationRule: {clusterRoleSelectors: [matchLabels: {part: x}]}"),
			object(ClusterRole, "part, labels: {part: x}", "rules: [{apiGroups: [g], resources: [r], verbs: [get]}]"),
		), Options{Namespace: "demo"})
		if got := NewAudit(Right{"get", "g", "r"}).Held(g.Nodes[0].Pods[0].Account.To).Bit(0) == 1; got != covers {
			t.Errorf("%s: covers is %v", subject, got)
		}
	}
}

func TestPodsInsideCustomResources(t *testing.T) {
	const pod = "{serviceAccountName: a}"
	custom := Type{"example.com", "Cluster"}
	for document, want := range map[string][]string{
		object(Type{"serving.knative.dev", "Service"}, "n", "spec: {template: {spec: "+pod+"}}"): {"spec.template.spec.serviceAccountName"},
		object(Service, "n", "spec: {template: {spec: "+pod+"}}"):                                nil,
		object(Type{"kmm.sigs.x-k8s.io", "Module"}, "n", "spec: {devicePlugin: "+pod+"}"):        {"spec.devicePlugin.serviceAccountName"},
		object(custom, "n", "spec: {pools: [pod: "+pod+", pod: "+pod+"]}"):                       {"spec.pools[0].pod.serviceAccountName", "spec.pools[1].pod.serviceAccountName"},
	} {
		var got []string
		for _, pod := range New(read(t, document), Options{PodSpecs: []PodSpec{{custom, manifest.ParsePath("spec.pools[].pod")}}}).Nodes[0].Pods {
			got = append(got, pod.Account.Field.String())
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %v", document, got)
		}
	}
}

func TestReferencesBeyondThePodSpec(t *testing.T) {
	const volume = "{secret: {secretName: s}}"
	taskRun, pipelineRun := Type{"tekton.dev", "TaskRun"}, Type{"tekton.dev", "PipelineRun"}
	for _, c := range []struct {
		Type
		spec, want string
	}{
		{Type{"monitoring.coreos.com", "Prometheus"}, "secrets: [s]", "spec.secrets[0]"},
		{Type{"argoproj.io", "Workflow"}, "templates: [script: {envFrom: [secretRef: {name: s}]}]", "spec.templates[0].script.envFrom[0].secretRef.name"},
		{taskRun, "workspaces: [" + volume + "]", "spec.workspaces[0].secret.secretName"},
		{taskRun, "podTemplate: {envFrom: [secretRef: {name: s}]}", "spec.podTemplate.envFrom[0].secretRef.name"},
		{pipelineRun, "workspaces: [" + volume + "]", "spec.workspaces[0].secret.secretName"},
		{pipelineRun, "podTemplate: {volumes: [" + volume + "]}", "spec.podTemplate.volumes[0].secret.secretName"},
		{pipelineRun, "taskRunTemplate: {podTemplate: {imagePullSecrets: [name: s]}}", "spec.taskRunTemplate.podTemplate.imagePullSecrets[0].name"},
		{pipelineRun, "taskRunSpecs: [podTemplate: {volumes: [" + volume + "]}]", "spec.taskRunSpecs[0].podTemplate.volumes[0].secret.secretName"},
	} {
		g := New(read(t, object(c.Type, "n", "spec: {"+c.spec+"}"), object(Secret, "s", "")), Options{})
		var got []string
		for _, ref := range g.Nodes[0].Refs {
			if slices.Contains(ref.To.Nodes, g.Nodes[1]) {
				got = append(got, ref.Field.String())
			}
		}
		if !slices.Equal(got, []string{c.want}) {
			t.Errorf("%s {%s}: got %v, want %s", c.Kind, c.spec, got, c.want)
		}
	}
}
