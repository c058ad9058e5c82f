package graph

import (
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	core "k8s.io/api/core/v1"
	rbac "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/auth/rbac/validation"
	"sigs.k8s.io/yaml"
)

// stringFields lists the path of every string in a type.
func stringFields(t reflect.Type, path string) []string {
	switch t.Kind() {
	case reflect.Pointer:
		return stringFields(t.Elem(), path)
	case reflect.Slice:
		return stringFields(t.Elem(), path+"[]")
	case reflect.String:
		return []string{path}
	case reflect.Struct:
		var paths []string
		for field := range t.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			paths = append(paths, stringFields(field.Type, strings.Trim(path+"."+name, "."))...)
		}
		return paths
	default:
		return nil
	}
}

// namesNoObject matches the fields of a pod spec that end in "name" and are not in podFields.
var namesNoObject = regexp.MustCompile(strings.Join([]string{
	`^(serviceAccountName|nodeName|schedulerName|os\.name|schedulingGates.*|evictionResponders.*|dnsConfig.*|securityContext.*)$`,
	`^(volumes|resourceClaims|resources\.claims)\[\]\.name$`,
	`ontainers\[\]\.(name|targetContainerName|(env|ports|volumeMounts|volumeDevices|resources\.claims)\[\]\.name)$`,
	`(httpHeaders\[\]\.name|windowsOptions.*|resourceFieldRef\.containerName|resourceName|fileKeyRef\.volumeName|[sS]ignerName)$`,
	`^volumes\[\]\.(azureDisk|azureFile\.shareName|flocker|gcePersistentDisk|iscsi\.initiatorName|scaleIO\.volumeName|storageos\.volumeName|vsphereVolume)`,
	`volumeClaimTemplate\.(metadata|spec\.dataSource)`,
	`clusterTrustBundle\.name$`, // published by a signer, not by a chart
}, "|"))

func TestPodFieldsCoverPodSpec(t *testing.T) {
	upstream := stringFields(reflect.TypeFor[core.PodSpec](), "")
	var ours []string
	for _, f := range podFields {
		path := f.path.String()
		if ours = append(ours, path); !slices.Contains(upstream, path) && f.to != secretProviderClass { // that one is a key of a map
			t.Errorf("%s is no field of PodSpec", path)
		}
	}
	for _, path := range upstream {
		isName := strings.HasSuffix(path, ".name") || strings.HasSuffix(path, "Name")
		if isName && !slices.Contains(ours, path) && !namesNoObject.MatchString(path) {
			t.Errorf("%s is missing from podFields", path)
		}
	}
}

func marshal[T any](t *testing.T, value T) string {
	t.Helper()
	text, err := yaml.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return "apiVersion: v1\nkind: Any\n" + strings.TrimPrefix(string(text), "{}")
}

func asJSON[T any](t *testing.T, value T) string {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestSelectorsAgreeWithAPIMachinery(t *testing.T) {
	selectors := []metav1.LabelSelector{{}, {MatchLabels: map[string]string{"a": "1"}}, {MatchLabels: map[string]string{"a": "1", "b": ""}}}
	for operator, values := range map[metav1.LabelSelectorOperator][]string{"In": {"1", "2"}, "NotIn": {"1", ""}, "Exists": nil, "DoesNotExist": nil} {
		selectors = append(selectors, metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "a", Operator: operator, Values: values}}})
	}
	for _, selector := range selectors {
		upstream, err := metav1.LabelSelectorAsSelector(&selector)
		if err != nil {
			t.Fatal(err)
		}
		for _, set := range []labels.Set{{}, {"a": ""}, {"a": "1"}, {"a": "3"}, {"a": "1", "b": ""}, {"b": "1"}} {
			g := New(read(t,
				object(ClusterRole, "part, labels: "+asJSON(t, set), ""),
				object(ClusterRole, "whole", "aggregationRule: {clusterRoleSelectors: ["+asJSON(t, selector)+"]}"),
			), Options{})
			if got := g.Aggregated()[g.Nodes[0]]; got != upstream.Matches(set) {
				t.Errorf("%v on %v: got %v", upstream, set, got)
			}
		}
	}
}

func TestRightsAgreeWithKubernetes(t *testing.T) {
	for _, verb := range []string{"update", "patch", "*"} {
		for _, group := range []string{"g", "", "*"} {
			for _, resource := range []string{"r", "*", "r/finalizers", "*/finalizers", "r/*", "r/status"} {
				rule := rbac.PolicyRule{Verbs: []string{verb}, APIGroups: []string{group}, Resources: []string{resource}}
				written := read(t, marshal(t, rule))[0].Get()
				for _, sub := range []string{"", "finalizers"} {
					wanted := rbac.PolicyRule{Verbs: []string{"update"}, APIGroups: []string{"g"}, Resources: []string{strings.TrimSuffix(fmt.Sprint("r/", sub), "/")}}
					if want, _ := validation.Covers([]rbac.PolicyRule{rule}, []rbac.PolicyRule{wanted}); (Right{"update", "g", wanted.Resources[0]}).GrantedBy(written) != want {
						t.Errorf("%v on %v: want %v", rule, wanted, want)
					}
				}
			}
		}
	}
}
