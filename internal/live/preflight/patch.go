package preflight

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apps "k8s.io/api/apps/v1"
	batch "k8s.io/api/batch/v1"
	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/hookorder/hookorder/internal/live/kube"
)

// clientSidePatch is Helm 3's. For a built-in kind it compares three states. For a custom resource it
// compares only the two manifests, unless it is told to merge with the live object.
func clientSidePatch(original, wanted, live *kube.Object, mergesWithLive bool) ([]byte, types.PatchType, error) {
	originalText, originalErr := json.Marshal(original)
	wantedText, wantedErr := json.Marshal(wanted)
	liveText, liveErr := json.Marshal(live)
	if err := errors.Join(originalErr, wantedErr, liveErr); err != nil {
		return nil, "", err
	}
	kind := kube.RefOf(wanted).Type
	if isBuiltIn(kind) {
		const overwrite = true
		patch, err := strategicpatch.CreateThreeWayMergePatch(originalText, wantedText, liveText, strategiesOf(kind), overwrite)
		return patch, types.StrategicMergePatchType, err
	}
	if mergesWithLive {
		patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(originalText, wantedText, liveText)
		return patch, types.MergePatchType, err
	}
	patch, err := jsonpatch.CreateMergePatch(originalText, wantedText)
	return patch, types.MergePatchType, err
}

// builtInGroups are those whose types Helm is compiled with, without the ending .k8s.io.
var builtInGroups = strings.Fields(`admissionregistration apiextensions authentication authorization certificates coordination
	discovery events flowcontrol.apiserver internal.apiserver lifecycle networking node rbac.authorization resource scheduling
	storage storagemigration`)

func isBuiltIn(kind kube.Kind) bool {
	name, isKubernetes := strings.CutSuffix(kind.Group(), ".k8s.io")
	if isKubernetes {
		return slices.Contains(builtInGroups, name)
	}
	return slices.Contains([]string{"", "apps", "autoscaling", "batch", "extensions", "policy"}, name)
}

// strategiesOf tells how the lists of a built-in kind are merged. Linking the types of every API group would slow each
// start of the post-renderer, so the few strategies of the other groups are listed here. A test holds them against those types.
func strategiesOf(kind kube.Kind) strategicpatch.LookupPatchMeta {
	if typed, err := linkedTypes().New(kind.Named("", "").New().GroupVersionKind()); err == nil {
		strategies, _ := strategicpatch.NewPatchMetaFromStruct(typed) // it is a struct
		return strategies
	}
	return listedStrategies{kind: kind.Kind}
}

var linkedTypes = sync.OnceValue(func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	_ = errors.Join(core.AddToScheme(scheme), apps.AddToScheme(scheme), batch.AddToScheme(scheme)) // which cannot fail on a new scheme
	return scheme
})

// listedStrategies are those below one path of a kind.
type listedStrategies struct{ kind, path string }

type strategy struct{ how, key string }

// ofMetadata are those of any object's or template's metadata.
var ofMetadata = map[string]strategy{"finalizers": {"merge", ""}, "ownerReferences": {"merge", "uid"}}

// strategies are by KIND.PATH.
var strategies = map[string]strategy{
	"MutatingWebhookConfiguration.webhooks":                   {"merge", "name"},
	"MutatingWebhookConfiguration.webhooks.matchConditions":   {"merge", "name"},
	"ValidatingWebhookConfiguration.webhooks":                 {"merge", "name"},
	"ValidatingWebhookConfiguration.webhooks.matchConditions": {"merge", "name"},
	"MutatingAdmissionPolicy.spec.matchConditions":            {"merge", "name"},
	"ValidatingAdmissionPolicy.spec.matchConditions":          {"merge", "name"},
	"ValidatingAdmissionPolicy.spec.variables":                {"merge", "name"},
	"CSINode.spec.drivers":                                    {"merge", "name"},
	"PodDisruptionBudget.spec.selector":                       {"replace", ""},
}

func (l listedStrategies) Name() string { return l.kind + l.path }

func (l listedStrategies) LookupPatchMetadataForSlice(key string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	return l.LookupPatchMetadataForStruct(key)
}

func (l listedStrategies) LookupPatchMetadataForStruct(key string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	below := listedStrategies{l.kind, l.path + "." + key}
	listed := strategies[below.Name()]
	if strings.HasSuffix(l.path, ".metadata") {
		listed = ofMetadata[key]
	}
	var meta strategicpatch.PatchMeta
	if listed.how != "" {
		meta.SetPatchStrategies([]string{listed.how})
		meta.SetPatchMergeKey(listed.key)
	}
	return below, meta, nil
}
